"""From files, frames and arrays to labels: bytes → table → answers → questions → form → sides."""
