"""The book's own studies, and the rival selectors in them."""
