package statedir

import "path/filepath"

// Shared returns the same cluster's directory under SharedDir, for a user who may read it and not write it.
func (d Dir) Shared() Dir { return Dir{path: filepath.Join(SharedDir, filepath.Base(d.path))} }
