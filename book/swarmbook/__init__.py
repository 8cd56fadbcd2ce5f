"""What only the book's notebooks need. It needs the ``notebooks`` extra, and may change freely."""
