package main

import (
	"archive/tar"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
)

// runTar knows the command lines of kubectl cp.
func runTar(root *os.Root, arguments []string, in io.Reader, out io.Writer) error {
	// Owners and permissions are never kept.
	arguments = slices.DeleteFunc(arguments, func(a string) bool { return a == "--no-same-permissions" || a == "--no-same-owner" })
	switch {
	case len(arguments) == 3 && slices.Equal(arguments[:2], []string{"cf", "-"}):
		return pack(root, inRoot(arguments[2]), out)
	case slices.Equal(arguments, []string{"-xmf", "-"}):
		return unpack(root, "/", in)
	case len(arguments) == 4 && slices.Equal(arguments[:3], []string{"-xmf", "-", "-C"}):
		return unpack(root, arguments[3], in)
	}
	return errors.New("only cf - PATH and -xmf - [-C DIRECTORY] are supported")
}

func pack(root *os.Root, top string, out io.Writer) error {
	archive := tar.NewWriter(out)
	err := fs.WalkDir(root.FS(), top, func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		header, err := tar.FileInfoHeader(info, "")
		if err != nil {
			return err
		}
		header.Name = name
		if err := archive.WriteHeader(header); err != nil || entry.IsDir() {
			return err
		}
		return copyFile(root, name, archive)
	})
	if err != nil {
		return err
	}
	return archive.Close()
}

func unpack(root *os.Root, directory string, in io.Reader) error {
	if _, err := root.Stat(inRoot(directory)); err != nil {
		return err
	}
	archive := tar.NewReader(in)
	for {
		header, err := archive.Next()
		if err == io.EOF {
			return nil
		} else if err != nil {
			return err
		}
		switch name := inRoot(directory, header.Name); header.Typeflag {
		case tar.TypeDir:
			err = root.MkdirAll(name, 0o755)
		case tar.TypeReg:
			err = createFile(root, name, archive)
		default:
			err = fmt.Errorf("%s is neither a file nor a directory", header.Name)
		}
		if err != nil {
			return err
		}
	}
}

func createFile(root *os.Root, name string, content io.Reader) error {
	if err := root.MkdirAll(path.Dir(name), 0o755); err != nil {
		return err
	}
	file, err := root.Create(name)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Close())
}
