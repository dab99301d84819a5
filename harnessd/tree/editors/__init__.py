"""Whether somebody has a file open. No editor keeps the file itself open, so each is known by its marker.

A marker means wait, and none is ever deleted. No marker proves nothing: hence the quiet period.
"""
