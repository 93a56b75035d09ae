"""The HTML report: `findings` works it out, `views` arranges it, `writing` renders it."""
