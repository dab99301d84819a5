"""Whether the root and the engines are fit for use. It may write a scratch file, and call an engine on request."""
