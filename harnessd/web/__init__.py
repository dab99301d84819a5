"""The local web page. It parses, calls and presents: what it can do, the command line can."""
