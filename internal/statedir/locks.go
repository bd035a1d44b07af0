package statedir

import (
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/gofrs/flock"
)

const (
	lockExtension = ".lock"
	// keepLocks outlasts the time in which a lock that is free tells more than its holder's silence does.
	keepLocks = 24 * time.Hour
)

func (d Dir) flock(name string) *flock.Flock {
	return flock.New(d.Path(name), flock.SetFlag(os.O_RDONLY))
}

// Lock makes a lock of a new name, and takes it. The file stays, to tell that whoever had it is gone.
func (d Dir) Lock(name string) (unlock func(), err error) {
	d.removeOldLocks()
	lock := d.flock(name + lockExtension)
	if err = d.WriteFile(name+lockExtension, nil); err == nil {
		err = lock.Lock()
	}
	if err != nil {
		return nil, cannotWrite(err)
	}
	return func() { _ = lock.Close() }, nil
}

func cannotWrite(err error) error {
	return fmt.Errorf("cannot write the journal: %w; point KAFKA_STATE_DIR at a writable directory", err)
}

// Locked tells whether there is a lock of that name, and whether a process has it.
func (d Dir) Locked(name string) (exists, held bool) {
	lock := d.flock(name + lockExtension)
	free, err := lock.TryRLock()
	_ = lock.Close()
	return err == nil, err == nil && !free
}

// AnyLocked reports whether a process has a lock whose name begins so.
func (d Dir) AnyLocked(prefix string) bool {
	for _, name := range d.locks() {
		if strings.HasPrefix(name, prefix) {
			if _, held := d.Locked(name); held {
				return true
			}
		}
	}
	return false
}

func (d Dir) locks() (names []string) {
	files, _ := d.List() // a directory that cannot be read has none
	for _, file := range files {
		if name, isLock := strings.CutSuffix(file, lockExtension); isLock {
			names = append(names, name)
		}
	}
	return names
}

func (d Dir) removeOldLocks() {
	for _, name := range d.locks() {
		info, err := os.Stat(d.Path(name + lockExtension))
		if _, held := d.Locked(name); err == nil && !held && time.Since(info.ModTime()) > keepLocks {
			_ = os.Remove(d.Path(name + lockExtension)) // the next lock tries again
		}
	}
}
