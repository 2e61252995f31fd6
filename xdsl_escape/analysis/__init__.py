"""Facts about IR. Nothing here edits it. Private."""
