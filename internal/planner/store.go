package planner

import (
	"slices"

	"kafka/internal/cluster"
	"kafka/internal/cluster/disks"
	"kafka/internal/lists"
	"kafka/internal/placement"
)

// A store is one broker's log dirs, and the room left on the disks behind them.
// Bytes that leave a disk are never counted as room, so a plan keeps --min-free
// even with all of its copies running at once.
type store struct {
	*disks.Broker
	open, emptied, barred []bool  // by dir
	room                  []int64 // by disk; negative when it is under --min-free
}

const noDir = -1

func newStore(id int32, b *disks.Broker, o *Options, barred *cluster.Barred) store {
	s := store{Broker: b}
	for _, d := range b.Dirs {
		s.open = append(s.open, o.isOpen(id, d.LogDir) && !barred.Dir(id, d.Path))
		s.barred = append(s.barred, barred.Dir(id, d.Path))
		s.emptied = append(s.emptied, o.empties(id, d.Path))
	}
	for _, d := range b.Disks {
		room := int64(unlimited)
		if d.Known() {
			room = placement.Room(d, o.MinFree)
		}
		s.room = append(s.room, room)
	}
	return s
}

// isOpen reports whether the broker can take a log, as far as is known.
func (s *store) isOpen() bool { return len(s.Dirs) == 0 || slices.Contains(s.open, true) }

// dirCapacity is the dir's part of its disk, or 0 if that is unknown.
func (s *store) dirCapacity(dir int) float64 {
	if s.Dirs[dir].Offline {
		return 0
	}
	disk := s.Disks[s.Dirs[dir].Disk]
	return float64(max(disk.TotalBytes, 0)) / float64(len(disk.Paths))
}

// capacity is the size of the disks that stay in use, or 0 if that is unknown.
func (s *store) capacity() float64 { return s.capacityWithout(s.emptied) }

// capacityWithout also leaves out the marked dirs.
func (s *store) capacityWithout(marked []bool) (total float64) {
	counted := make([]bool, len(s.Disks))
	for i, dir := range s.Dirs {
		if dir.Offline || s.emptied[i] || marked[i] || counted[dir.Disk] {
			continue
		}
		if !s.Disks[dir.Disk].Known() {
			return 0
		}
		counted[dir.Disk] = true
		total += float64(dir.TotalBytes)
	}
	return total
}

func (s *store) roomIn(dir int) int64 { return max(0, s.room[s.Dirs[dir].Disk]) }

// space returns how many bytes the open dirs can take in all, and in one piece.
func (s *store) space() (room, fits int64) {
	_, rooms := s.openDisks()
	for _, each := range rooms {
		room, fits = min(unlimited, room+each), max(fits, each)
	}
	return room, fits
}

// deficit is how far the least full disk is under --min-free.
func (s *store) deficit() int64 {
	if len(s.room) == 0 {
		return 0
	}
	return max(0, -slices.Max(s.room))
}

// reserve takes room on a dir's disk, or gives it back if size is negative.
func (s *store) reserve(dir int, size int64) {
	if dir != noDir && !s.Dirs[dir].Offline {
		s.room[s.Dirs[dir].Disk] -= size
	}
}

// put books a log into the open dir that it leaves least full, and returns that, or noDir if it fits none.
func (s *store) put(size int64) int {
	known := s.capacity() > 0
	fullness := func(dir int) float64 {
		if known {
			return float64(s.Dirs[dir].Bytes+size) / s.dirCapacity(dir)
		}
		return float64(s.Dirs[dir].Bytes)
	}
	better := func(dir, best int) bool {
		// An empty log adds no bytes, so those are spread by number.
		if size == 0 || fullness(dir) == fullness(best) {
			return s.Dirs[dir].Logs < s.Dirs[best].Logs
		}
		return fullness(dir) < fullness(best)
	}
	best := noDir
	for dir := range s.Dirs {
		if s.open[dir] && size <= s.roomIn(dir) && (best == noDir || better(dir, best)) {
			best = dir
		}
	}
	s.book(best, size, 1)
	return best
}

// book adds a log to a dir, or with a count of -1 takes it back.
func (s *store) book(dir int, size int64, count int) {
	if dir != noDir {
		s.reserve(dir, size*int64(count))
		s.Dirs[dir].Bytes += size * int64(count)
		s.Dirs[dir].Logs += count
	}
}

// putAll is put for logs that come largest first. If spreading them leaves some over, it packs them tightly instead.
func (s *store) putAll(sizes []int64) []int {
	dirs := lists.Map(sizes, s.put)
	if !slices.Contains(dirs, noDir) {
		return dirs
	}
	s.bookAll(dirs, sizes, -1)
	open, rooms := s.openDisks()
	for i, disk := range disks.Pack(sizes, rooms) {
		dirs[i] = open[disk]
	}
	s.bookAll(dirs, sizes, 1)
	return dirs
}

// openDisks returns one open dir of each disk, and the room there.
func (s *store) openDisks() (dirs []int, rooms []int64) {
	if len(s.Dirs) == 0 {
		return []int{noDir}, []int64{unlimited}
	}
	for dir, each := range s.Dirs {
		if s.open[dir] && !slices.ContainsFunc(dirs, func(other int) bool { return s.Dirs[other].Disk == each.Disk }) {
			dirs, rooms = append(dirs, dir), append(rooms, s.roomIn(dir))
		}
	}
	return dirs, rooms
}

func (s *store) bookAll(dirs []int, sizes []int64, count int) {
	for i, dir := range dirs {
		s.book(dir, sizes[i], count)
	}
}

// lacksRoomFor reports whether some open dir's part of its disk's room is less than size.
func (s *store) lacksRoomFor(size int64) bool {
	for dir, each := range s.Dirs {
		if s.open[dir] && s.roomIn(dir)/int64(len(s.Disks[each.Disk].Paths)) < size {
			return true
		}
	}
	return false
}
