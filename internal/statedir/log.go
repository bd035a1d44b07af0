package statedir

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"syscall"
	"time"

	"kafka/internal/cluster/owntopic"
	"kafka/internal/exit"
)

const (
	logName = "ledger"
	// slack is how many bytes of records that have been replaced a log may hold, beyond as many as it needs.
	slack         = 1 << 20
	writePatience = 10 * time.Second
)

// fileLog is a file that acts as a compacted topic. Each line is one append, so a crash leaves all of it or none.
type fileLog struct {
	dir Dir
	// file is kept open, so that one which replaces it cannot get its inode. size is how much of it has been read.
	file    *os.File
	size    int64
	records []owntopic.Record
}

type line struct {
	Offset  int64     `json:"offset"`
	Time    time.Time `json:"time"`
	Records []entry   `json:"records"`
}

type entry struct {
	Key   string          `json:"key"`
	Value json.RawMessage `json:"value,omitempty"`
}

// Log returns the log of the runs that are kept on this host. Its values are JSON. Without its file it is empty.
func (d Dir) Log() owntopic.Log { return &fileLog{dir: d} }

func (*fileLog) Create(context.Context, []int32, map[string]string) error    { return nil }
func (*fileLog) MayCreate(context.Context, []int32, map[string]string) error { return nil }

func (l *fileLog) End(context.Context) (int64, error) {
	err := l.catchUp()
	return l.end(), err
}

func (l *fileLog) end() int64 {
	if len(l.records) == 0 {
		return 0
	}
	return l.records[len(l.records)-1].Offset + 1
}

func (l *fileLog) Read(_ context.Context, from int64, each func(owntopic.Record)) (int64, error) {
	if err := l.catchUp(); err != nil {
		return 0, err
	}
	for _, r := range l.records {
		if r.Offset >= from {
			each(r)
		}
	}
	return l.end(), nil
}

// catchUp reads the whole lines that are new. One that is damaged counts for nothing.
func (l *fileLog) catchUp() error {
	named, err := os.Stat(l.dir.Path(logName))
	if l.file != nil {
		if held, _ := l.file.Stat(); err != nil || !os.SameFile(held, named) || named.Size() < l.size {
			_ = l.file.Close()
			*l = fileLog{dir: l.dir}
		}
	}
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return nil
	}
	if err == nil && l.file == nil {
		l.file, err = os.Open(l.dir.Path(logName))
	}
	var fresh []byte
	if err == nil {
		fresh, err = io.ReadAll(io.NewSectionReader(l.file, l.size, named.Size()-l.size))
	}
	if err != nil {
		return exit.Journal.Errorf("cannot read the journal: %w", err)
	}
	fresh = fresh[:bytes.LastIndexByte(fresh, '\n')+1]
	l.size += int64(len(fresh))
	for text := range bytes.Lines(fresh) {
		var batch line
		if json.Unmarshal(text, &batch) != nil || batch.Offset < l.end() {
			continue
		}
		for i, e := range batch.Records {
			r := owntopic.Record{Key: e.Key, Value: e.Value, Offset: batch.Offset + int64(i), Time: batch.Time}
			l.records = append(l.records, r)
		}
	}
	return nil
}

func (l *fileLog) Append(ctx context.Context, records ...owntopic.Record) (offset int64, err error) {
	unlock, err := l.lock(ctx)
	if err == nil {
		defer unlock()
		err = l.catchUp()
	}
	if err == nil && (l.file == nil || l.isBloated()) {
		err = l.compact()
	}
	if err == nil {
		offset = l.end()
		err = l.write(encode(offset, time.Now(), records))
	}
	if err != nil {
		return 0, exit.Journal.Wrap(cannotWrite(err))
	}
	return offset, nil
}

// lock keeps other writers out. It locks the directory, which no compaction replaces.
func (l *fileLog) lock(ctx context.Context) (unlock func(), err error) {
	if _, err := l.dir.make(); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, writePatience)
	defer cancel()
	lock := l.dir.flock(".")
	if _, err := lock.TryLockContext(ctx, 5*time.Millisecond); err != nil {
		return nil, fmt.Errorf("another process keeps it locked: %w", err)
	}
	return func() { _ = lock.Close() }, nil
}

func (l *fileLog) write(text []byte) error {
	file, err := os.OpenFile(l.dir.Path(logName), os.O_WRONLY|os.O_APPEND|syscall.O_NOFOLLOW, 0)
	if err != nil {
		return err
	}
	if err = file.Truncate(l.size); err == nil { // a crash may have torn the last line
		_, err = file.Write(text)
	}
	return errors.Join(err, file.Sync(), file.Close())
}

func encode(offset int64, at time.Time, records []owntopic.Record) []byte {
	batch := line{Offset: offset, Time: at.UTC()}
	for _, r := range records {
		batch.Records = append(batch.Records, entry{r.Key, r.Value})
	}
	text, _ := json.Marshal(batch) // the values are JSON
	return append(text, '\n')
}

// live returns the last record of each key, unless that erases it. The very last stays, since it tells the end.
func (l *fileLog) live() []owntopic.Record {
	last := map[string]int64{}
	for _, r := range l.records {
		last[r.Key] = r.Offset
	}
	return slices.DeleteFunc(slices.Clone(l.records), func(r owntopic.Record) bool {
		return last[r.Key] != r.Offset || (r.Value == nil && r.Offset != l.end()-1)
	})
}

func (l *fileLog) isBloated() bool {
	const framing = 100
	if l.size < slack {
		return false
	}
	var needed int
	for _, r := range l.live() {
		needed += framing + len(r.Key) + len(r.Value)
	}
	return l.size > 2*int64(needed)+slack
}

func (l *fileLog) compact() error {
	var text []byte
	for _, r := range l.live() {
		text = append(text, encode(r.Offset, r.Time, []owntopic.Record{r})...)
	}
	if err := l.dir.WriteFile(logName, text); err != nil {
		return err
	}
	return l.catchUp()
}
