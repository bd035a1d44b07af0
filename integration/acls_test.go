package integration

import "testing"

func (s *secureCluster) testLeastACLs(t *testing.T) {}
