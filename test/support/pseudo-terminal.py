"""Usage: pseudo-terminal.py COLUMNS ROWS STDOUT_FILE COMMAND...

Runs the command on a pseudo-terminal. Our input is its keyboard, our output is what it draws, and its exit code is
ours. Our last word, on standard error, says whether it left the terminal's modes as it found them. SIGUSR1
closes the terminal, as closing its window does.
"""

import fcntl
import os
import select
import signal
import struct
import sys
import termios

columns, rows, stdout_file, *command = sys.argv[1:]
master, slave = os.openpty()
fcntl.ioctl(slave, termios.TIOCSWINSZ, struct.pack("HHHH", int(rows), int(columns), 0, 0))
modes = termios.tcgetattr(slave)

pid = os.fork()
if pid == 0:
    os.setsid()
    fcntl.ioctl(slave, termios.TIOCSCTTY, 0)
    for stream in (0, 1, 2):
        os.dup2(slave, stream)
    if stdout_file:
        os.dup2(os.open(stdout_file, os.O_WRONLY | os.O_CREAT), 1)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    os.execv(command[0], command)

os.close(slave)
for forwarded in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
    signal.signal(forwarded, lambda number, _: os.kill(pid, number))


def close_terminal(*_):
    os.close(master)
    leave(os.waitpid(pid, 0)[1])


def leave(status):
    sys.exit(128 + os.WTERMSIG(status) if os.WIFSIGNALED(status) else os.WEXITSTATUS(status))


signal.signal(signal.SIGUSR1, close_terminal)

sources = [master, 0]
while master in sources:
    for source in select.select(sources, [], [])[0]:
        try:
            data = os.read(source, 65536)
        except OSError:  # Linux's way to say that the other side has closed.
            data = b""
        if not data:
            sources.remove(source)
        elif source == master:
            sys.stdout.buffer.write(data)
            sys.stdout.buffer.flush()
        else:
            os.write(master, data)

status = os.waitpid(pid, 0)[1]
sys.stderr.write("modes kept" if termios.tcgetattr(master) == modes else "modes changed")
leave(status)
