package sim

import (
	"context"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"kafka/internal/cluster/owntopic"
)

// StateDir is one host's state directory, in memory. The zero value is empty.
type StateDir struct {
	files map[string][]byte
	// locks tells of each lock whether a process has it.
	locks   map[string]bool
	records []owntopic.Record
}

// List returns the names of the files, in order.
func (d *StateDir) List() ([]string, error) { return slices.Sorted(maps.Keys(d.files)), nil }

// ReadFile reads a file.
func (d *StateDir) ReadFile(name string) ([]byte, error) {
	if data, exists := d.files[name]; exists {
		return data, nil
	}
	return nil, fs.ErrNotExist
}

// WriteFile replaces a file.
func (d *StateDir) WriteFile(name string, data []byte) error {
	if d.files == nil {
		d.files = map[string][]byte{}
	}
	d.files[name] = data
	return nil
}

// Locked tells whether there is a lock of that name, and whether a process has it.
func (d *StateDir) Locked(name string) (exists, held bool) {
	held, exists = d.locks[name]
	return exists, held
}

// AnyLocked reports whether a process has a lock whose name begins so.
func (d *StateDir) AnyLocked(prefix string) bool {
	for name, held := range d.locks {
		if held && strings.HasPrefix(name, prefix) {
			return true
		}
	}
	return false
}

// Dir is a state directory as one process uses it.
type Dir struct {
	*StateDir
	// a is nil for the test itself, whose reading takes no time.
	a     *Actor
	taken []string
}

// For returns the directory as a process uses it. Call Unlock once the process has died.
func (d *StateDir) For(a *Actor) *Dir { return &Dir{StateDir: d, a: a} }

// Unlock frees the process's locks, as the kernel would.
func (d *Dir) Unlock() {
	for _, name := range d.taken {
		d.locks[name] = false
	}
}

// WriteFile replaces a file, unless the process has died.
func (d *Dir) WriteFile(name string, data []byte) error {
	if d.a != nil {
		d.a.Travel()
	}
	return d.StateDir.WriteFile(name, data)
}

// Lock makes a lock, and takes it.
func (d *Dir) Lock(name string) (unlock func(), err error) {
	if d.locks == nil {
		d.locks = map[string]bool{}
	}
	d.locks[name], d.taken = true, append(d.taken, name)
	return func() { d.locks[name] = false }, nil
}

// Log returns the log of the runs that the host keeps.
func (d *Dir) Log() owntopic.Log { return hostLog{d} }

type hostLog struct{ *Dir }

func (hostLog) Create(context.Context, []int32, map[string]string) error    { return nil }
func (hostLog) MayCreate(context.Context, []int32, map[string]string) error { return nil }
func (l hostLog) End(context.Context) (int64, error)                        { return int64(len(l.records)), nil }

func (l hostLog) Read(_ context.Context, from int64, each func(owntopic.Record)) (int64, error) {
	for _, r := range l.records[min(int(from), len(l.records)):] {
		each(r)
	}
	return int64(len(l.records)), nil
}

func (l hostLog) Append(_ context.Context, records ...owntopic.Record) (int64, error) {
	l.a.Travel()
	defer l.a.Travel()
	offset := int64(len(l.records))
	for _, r := range records {
		r.Offset, r.Time = int64(len(l.records)), l.a.clock
		l.records = append(l.records, r)
		if r.Key != "summary" {
			l.a.Log("host ledger: %s %.200s", r.Key, r.Value)
		}
	}
	return offset, nil
}
