"""Every option, declared once. Python, the command line and .bh files all read these."""
