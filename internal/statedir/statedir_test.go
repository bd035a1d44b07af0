package statedir

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"kafka/internal/cluster/owntopic"
	"kafka/internal/lists"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func want(t *testing.T, what string, got, want any) {
	t.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func newDir(t *testing.T) Dir {
	t.Setenv("KAFKA_STATE_DIR", t.TempDir())
	return Open("../odd id")
}

func appendTo(t *testing.T, log owntopic.Log, keys ...string) int64 {
	t.Helper()
	offset, err := log.Append(t.Context(), lists.Map(keys, func(key string) owntopic.Record {
		return owntopic.Record{Key: key, Value: []byte(`"` + strings.Repeat("x", 20_000) + `"`)}
	})...)
	must(t, err)
	return offset
}

func keysIn(t *testing.T, log owntopic.Log) (keys []string) {
	t.Helper()
	_, err := log.Read(t.Context(), 0, func(r owntopic.Record) { keys = append(keys, fmt.Sprint(r.Offset, r.Key)) })
	must(t, err)
	return keys
}

func TestALockTellsWhetherItsProcessIsGone(t *testing.T) {
	dir := newDir(t)
	state := func() string { return fmt.Sprint(dir.Locked("run.a")) + fmt.Sprint(" ", dir.AnyLocked("run")) }
	want(t, "before", state(), "false false false")
	unlock, err := dir.Lock("run.a")
	must(t, err)
	want(t, "while held", state(), "true true true")
	unlock()
	want(t, "afterwards", state(), "true false false")
}

func TestACrashLosesAWholeAppendOrNothing(t *testing.T) {
	dir := newDir(t)
	appendTo(t, dir.Log(), "a", "b")
	appendTo(t, dir.Log(), "c", "d")
	must(t, os.Truncate(dir.Path(logName), 70_000)) // within d
	want(t, "after the crash", keysIn(t, dir.Log()), "[0a 1b]")
	appendTo(t, dir.Log(), "e")
	want(t, "after the next append", keysIn(t, dir.Log()), "[0a 1b 2e]")
}

func TestWritersTakeTurnsAndTheLogStaysSmall(t *testing.T) {
	dir := newDir(t)
	reader := dir.Log()
	appendTo(t, reader, "first")
	var writers sync.WaitGroup
	offsets := make([][]int64, 4)
	for w := range offsets {
		writers.Go(func() {
			for log := dir.Log(); len(offsets[w]) < 50; {
				offsets[w] = append(offsets[w], appendTo(t, log, "summary"))
			}
		})
	}
	writers.Wait()
	want(t, "offsets", len(lists.Distinct(offsets...)), 200)
	keys := keysIn(t, reader)
	want(t, "the ends", []string{keys[0], keys[len(keys)-1]}, "[0first 200summary]")
	want(t, "it was compacted", len(keys) < 70, true)
}

func TestALogThatIsDeletedIsEmpty(t *testing.T) {
	dir := newDir(t)
	log := dir.Log()
	appendTo(t, log, "a")
	must(t, os.RemoveAll(os.Getenv("KAFKA_STATE_DIR")))
	want(t, "its keys", keysIn(t, log), "[]")
	want(t, "the next offset", appendTo(t, log, "b"), 0)
}

func TestColleaguesCanWriteWhatWeCreate(t *testing.T) {
	dir := newDir(t)
	root := os.Getenv("KAFKA_STATE_DIR")
	must(t, os.Chmod(root, 0o775))
	defer syscall.Umask(syscall.Umask(0o077))
	appendTo(t, dir.Log(), "a")
	files, _ := filepath.Glob(filepath.Join(root, "*", logName))
	if len(files) != 1 {
		t.Fatalf("the state directory holds %v", files)
	}
	for _, path := range []string{files[0], filepath.Dir(files[0])} {
		if info, err := os.Stat(path); err != nil || info.Mode()&0o020 == 0 {
			t.Errorf("%s is not group-writable", path)
		}
	}
}
