package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"strings"
	"time"

	"k8s.io/cri-streaming/pkg/streaming/remotecommand"
	utilexec "k8s.io/utils/exec"
)

// errFalse ends a command with exit code 1 and no message.
var errFalse = errors.New("false")

// ExecInContainer runs one of a few built-in commands. It starts no program of the host.
func (c *container) ExecInContainer(_ context.Context, _, _, _ string, command []string, in io.Reader, out, errOut io.WriteCloser, tty bool, _ <-chan remotecommand.TerminalSize, _ time.Duration) error {
	if len(command) == 0 {
		return errors.New("no command was given")
	}
	if in == nil {
		in = strings.NewReader("")
	}
	if tty {
		errOut = out
	}
	err := c.runCommand(path.Base(command[0]), command[1:], in, orDiscard(out))
	if err == nil {
		return nil
	}
	if err != errFalse {
		fmt.Fprintf(orDiscard(errOut), "%s: %v\n", command[0], err)
	}
	if errors.Is(err, utilexec.ErrExecutableNotFound) {
		return utilexec.CodeExitError{Err: err, Code: 127}
	}
	return utilexec.CodeExitError{Err: err, Code: 1}
}

func (c *container) runCommand(program string, arguments []string, in io.Reader, out io.Writer) error {
	root, err := openRoot(c.root)
	if err != nil {
		return err
	}
	defer root.Close()
	switch program {
	case "echo":
		_, err = fmt.Fprintln(out, strings.Join(arguments, " "))
	case "log":
		_, err = fmt.Fprintln(c.log, strings.Join(arguments, " "))
	case "env":
		if len(arguments) > 0 {
			return errors.New("arguments are not supported")
		}
		for _, variable := range c.environment {
			_, err = fmt.Fprintln(out, variable)
		}
	case "false":
		err = errFalse
	case "cat":
		err = cat(root, arguments, in, out)
	case "test":
		err = testDirectory(root, arguments)
	case "tar":
		err = runTar(root, arguments, in, out)
	default:
		err = utilexec.ErrExecutableNotFound
	}
	return err
}

func cat(root *os.Root, names []string, in io.Reader, out io.Writer) error {
	if len(names) == 0 {
		_, err := io.Copy(out, in)
		return err
	}
	for _, name := range names {
		if err := copyFile(root, inRoot(name), out); err != nil {
			return err
		}
	}
	return nil
}

func copyFile(root *os.Root, name string, out io.Writer) error {
	file, err := root.Open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = io.Copy(out, file)
	return err
}

func testDirectory(root *os.Root, arguments []string) error {
	if len(arguments) != 2 || arguments[0] != "-d" {
		return errors.New("only -d PATH is supported")
	}
	if info, err := root.Stat(inRoot(arguments[1])); err != nil || !info.IsDir() {
		return errFalse
	}
	return nil
}

// orDiscard stands in for a stream that the client did not ask for.
func orDiscard(stream io.Writer) io.Writer {
	if stream == nil {
		return io.Discard
	}
	return stream
}
