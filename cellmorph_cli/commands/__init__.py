"""One click command a file: parse, call the library, print."""
