"""Labels from the time that people take to type or to read each word."""
