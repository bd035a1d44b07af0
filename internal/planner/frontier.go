package planner

import "cmp"

type ranked[R cmp.Ordered] struct {
	rank R
	id   int32
}

// A frontier is a heap with the lowest rank on top.
type frontier[R cmp.Ordered] []ranked[R]

func (f frontier[R]) Len() int           { return len(f) }
func (f frontier[R]) Less(i, j int) bool { return f[i].rank < f[j].rank }
func (f frontier[R]) Swap(i, j int)      { f[i], f[j] = f[j], f[i] }
func (f *frontier[R]) Push(x any)        { *f = append(*f, x.(ranked[R])) }

func (f *frontier[R]) Pop() any {
	last := (*f)[len(*f)-1]
	*f = (*f)[:len(*f)-1]
	return last
}
