"""The program inside every sandbox. Its source is sent over the channel, so an image needs only Python.

It uses the standard library alone and runs on Python 3.6, hence the quoted annotations. Start-up is paid
for each sandbox, so it imports little: no `subprocess`, no `typing`, and no `json` in the supervisor.
"""
