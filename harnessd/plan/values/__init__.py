"""The values in a text (numbers, dates, links and so on), compared by meaning and not by spelling."""
