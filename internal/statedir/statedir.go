// Package statedir is this host's directory for a cluster: its files, its locks, and the log of its own runs.
package statedir

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/renameio/v2"
	"golang.org/x/sys/unix"

	"kafka/internal/lists"
)

// SharedDir is where packages keep the journal, so that colleagues share it.
const SharedDir = "/var/lib/kafka-reassign"

// Root returns the state directory: KAFKA_STATE_DIR, else the shared one where it is writable, else the user's.
func Root() (string, error) {
	if dir := os.Getenv("KAFKA_STATE_DIR"); dir != "" {
		return dir, nil
	}
	if unix.Access(SharedDir, unix.W_OK|unix.X_OK) == nil {
		return SharedDir, nil
	}
	if dir := os.Getenv("XDG_STATE_HOME"); dir != "" {
		return filepath.Join(dir, "kafka"), nil
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return "", fmt.Errorf("there is no directory for the journal (%w); set KAFKA_STATE_DIR", err)
	}
	return filepath.Join(home, ".local", "state", "kafka"), nil
}

// Dir is one cluster's directory.
type Dir struct {
	path string
	// homeless says why there is no state directory. Such a one is empty, and cannot be written.
	homeless error
}

// Open returns the cluster's directory. It creates nothing.
func Open(clusterID string) Dir {
	root, err := Root()
	if err != nil {
		return Dir{path: os.DevNull, homeless: err}
	}
	name := strings.ReplaceAll(url.PathEscape(cmp.Or(clusterID, "unknown")), ".", "%2E")
	return Dir{path: filepath.Join(root, name)}
}

// All returns the directory of every cluster.
func All() ([]Dir, error) {
	root, err := Root()
	if err != nil {
		return nil, err
	}
	entries, err := readDir(root)
	var dirs []Dir
	for _, entry := range entries {
		if entry.IsDir() {
			dirs = append(dirs, Dir{path: filepath.Join(root, entry.Name())})
		}
	}
	return dirs, err
}

func readDir(dir string) ([]fs.DirEntry, error) {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read the journal: %w", err)
	}
	return entries, nil
}

// List returns the names of the files, in order.
func (d Dir) List() ([]string, error) {
	if d.homeless != nil {
		return nil, nil
	}
	entries, err := readDir(d.path)
	return lists.Map(entries, fs.DirEntry.Name), err
}

// Path returns where a file is.
func (d Dir) Path(name string) string { return filepath.Join(d.path, name) }

// ReadFile reads a file.
func (d Dir) ReadFile(name string) ([]byte, error) { return os.ReadFile(d.Path(name)) }

// WriteFile replaces a file durably, whole or not at all.
func (d Dir) WriteFile(name string, data []byte) error {
	mode, err := d.make()
	if err == nil {
		err = renameio.WriteFile(d.Path(name), data, 0, renameio.WithTempDir(d.path),
			renameio.WithStaticPermissions(mode&0o664))
	}
	if err != nil {
		return err
	}
	return syncDir(d.path)
}

// make makes the directory, and returns its mode. Whoever may write the state directory may write what is in it,
// whatever our umask.
func (d Dir) make() (fs.FileMode, error) {
	if d.homeless != nil {
		return 0, d.homeless
	}
	root := filepath.Dir(d.path)
	if err := os.MkdirAll(root, 0o755); err != nil {
		return 0, err
	}
	info, err := os.Stat(root)
	if err != nil {
		return 0, err
	}
	mode := info.Mode() & (0o775 | fs.ModeSetgid)
	switch err := os.Mkdir(d.path, mode); {
	case errors.Is(err, fs.ErrExist):
		return mode, nil
	case err != nil:
		return 0, err
	}
	return mode, errors.Join(os.Chmod(d.path, mode), syncDir(root))
}

func syncDir(dir string) error {
	file, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}
