"""What is asked of an engine and what is made of its answer: request, prompt, plan, gates, splices.

Pure: touches nothing but its own prompt texts.
"""
