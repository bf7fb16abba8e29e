"""Runs a command on a terminal: terminal.py TEXT KEYS COMMAND... types KEYS once TEXT has appeared."""

import contextlib
import os
import pty
import sys
import termios

text, keys, *command = sys.argv[1:]
pid, terminal = pty.fork()
if pid == 0:
    termios.tcsetwinsize(0, (30, 120))
    os.execvp(command[0], command)

screen = b""
while text.encode() not in screen:
    screen += os.read(terminal, 4096)
os.write(terminal, keys.encode())
# Linux reports the other side's end as an error.
with contextlib.suppress(OSError):
    while os.read(terminal, 4096):
        pass
sys.exit(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
