"""One VM: its process, its shared files and its memory."""
