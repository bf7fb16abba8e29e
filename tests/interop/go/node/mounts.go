package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

type mountPoint struct {
	container string
	path      string
}

// mountVolumes brings the files in each container's root directory up to date.
// A volume that has a fault keeps its files, and holds up no other.
func (n *node) mountVolumes(ctx context.Context, pod *corev1.Pod, s *sandbox) error {
	if !n.files {
		return nil
	}
	var faults []error
	for _, volume := range pod.Spec.Volumes {
		if err := n.mountVolume(ctx, pod, s, &volume); err != nil {
			faults = append(faults, fmt.Errorf("volume %s: %w", volume.Name, err))
		}
	}
	return errors.Join(faults...)
}

func (n *node) mountVolume(ctx context.Context, pod *corev1.Pod, s *sandbox, volume *corev1.Volume) error {
	var mounts []corev1.VolumeMount
	var points []mountPoint
	for _, spec := range allContainers(pod) {
		for _, mount := range spec.VolumeMounts {
			if mount.Name == volume.Name {
				mounts, points = append(mounts, mount), append(points, mountPoint{spec.Name, mount.MountPath})
			}
		}
	}
	// A kubelet does not wait for a volume that no container mounts.
	if len(mounts) == 0 {
		return nil
	}
	files, err := n.volumeFiles(ctx, pod, s, volume)
	if err != nil {
		return err
	}
	for i, point := range points {
		wanted := files
		if subPath := mounts[i].SubPath; subPath != "" {
			// As under a kubelet, a running container never sees a change through a subPath.
			if s.phase == corev1.PodRunning {
				continue
			}
			wanted = files.below(subPath)
		}
		if old, found := s.mounted[point]; found && maps.Equal(old, wanted) {
			continue
		}
		if err := writeFiles(s.root(point.container), point.path, s.mounted[point], wanted); err != nil {
			return err
		}
		s.mounted[point] = wanted
	}
	return nil
}

// below returns the files under a path. If that is a file itself, its name in the result is empty.
func (files fileSet) below(subPath string) fileSet {
	subPath = path.Clean(subPath)
	found := fileSet{}
	for name, content := range files {
		if name == subPath {
			found[""] = content
		} else if rest, ok := strings.CutPrefix(name, subPath+"/"); ok {
			found[rest] = content
		}
	}
	return found
}

// writeFiles replaces each file in one step, so that a reader never finds half of it.
func writeFiles(rootDirectory, mountPath string, old, wanted fileSet) error {
	root, err := openRoot(rootDirectory)
	if err != nil {
		return err
	}
	defer root.Close()
	for name := range old {
		if _, stays := wanted[name]; !stays {
			if err := root.Remove(inRoot(mountPath, name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return err
			}
		}
	}
	if len(wanted) == 0 {
		return root.MkdirAll(inRoot(mountPath), 0o755)
	}
	for _, name := range slices.Sorted(maps.Keys(wanted)) {
		const draft = ".draft"
		target := inRoot(mountPath, name)
		if err := root.MkdirAll(path.Dir(target), 0o755); err != nil {
			return err
		}
		if err := root.WriteFile(draft, []byte(wanted[name]), 0o644); err != nil {
			return err
		}
		if err := root.Rename(draft, target); err != nil {
			return err
		}
	}
	return nil
}

// openRoot opens a container's root directory. A new one has only /tmp.
func openRoot(directory string) (*os.Root, error) {
	if err := os.MkdirAll(path.Join(directory, "tmp"), 0o700); err != nil {
		return nil, err
	}
	return os.OpenRoot(directory)
}

// inRoot turns a path as a container sees it into one for os.Root. The working directory is always /.
func inRoot(elements ...string) string {
	return path.Join(".", path.Join("/", path.Join(elements...)))
}
