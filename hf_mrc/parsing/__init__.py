"""Files to headings, paragraphs, lists and tables. All guessing about layout is here, in one module a format."""
