"""Taking in a PDF, a Word file, a web page or an email: the original is kept, and its text becomes a paste."""
