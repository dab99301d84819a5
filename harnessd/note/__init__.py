"""From bytes to a `Note` and back: header, sections, items, blocks, splices, secrets, the trash format.

Pure: touches no file. A note is decoded strictly as UTF-8 with its BOM and line endings kept,
so a range of its text is a range of its bytes, and an edit is a splice.
"""
