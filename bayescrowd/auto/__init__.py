"""`--model auto`: a blend of models, discounted for errors that workers share."""
