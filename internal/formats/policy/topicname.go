package policy

import "strings"

const maxTopicLength = 249

// IsTopicName reports whether Kafka allows the name. Such a name is also a glob that matches only itself.
func IsTopicName(name string) bool {
	illegal := func(c rune) bool {
		return (c < 'a' || c > 'z') && (c < 'A' || c > 'Z') && (c < '0' || c > '9') && c != '.' && c != '_' && c != '-'
	}
	return name != "" && len(name) <= maxTopicLength && !strings.ContainsFunc(name, illegal)
}
