package help

import (
	"context"
	"embed"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"kafka/commands/internal/console"
	"kafka/internal/connect/discovery"
	"kafka/internal/exit"
	"kafka/internal/lists"
)

// CompleteWord is the hidden command that the shells' scripts call. Run answers
// it before it parses anything, so that the line being typed can start no action.
const CompleteWord = "__complete"

// maxLineBytes is far above any line that is typed.
const maxLineBytes = 1 << 20

//go:embed completion
var completionScripts embed.FS

// Completion returns `kafka completion`.
func Completion(a *console.App) *cli.Command {
	return &cli.Command{
		Name:      "completion",
		Usage:     "print the completion script for a shell",
		ArgsUsage: "bash | zsh | fish",
		Description: `The script completes commands, flags, files and runs, and asks the cluster for
topics and broker ids. It gives up after a second, and changes nothing. The
packages and make install already put it where the shells look.

Examples:
  source <(kafka completion bash)
  kafka completion zsh > "${fpath[1]}/_kafka"
  kafka completion fish > ~/.config/fish/completions/kafka.fish`,
		Action: func(c *cli.Context) error {
			script, err := completionScripts.ReadFile("completion/kafka." + c.Args().First())
			if err != nil || c.NArg() > 1 {
				return exit.Usage.Errorf("name one shell: kafka completion bash, zsh or fish")
			}
			_, err = a.Out.W.Write(script)
			return err
		},
	}
}

// Complete reads the line before the cursor, a NUL, and the line after it. They come on stdin since a
// plugin's arguments may hold secrets. It answers "files", or "words" and then a line of WORD, tab, NOTE
// for each candidate. A candidate replaces what follows the last comma or equals sign.
func Complete(ctx context.Context, a *console.App, program *cli.App) {
	line, _ := io.ReadAll(io.LimitReader(a.In, maxLineBytes))
	before, after, _ := strings.Cut(string(line), "\x00")
	at := locateCursor(program, before, after)
	candidates, files := completer{ctx, program, at}.candidates()
	if files {
		fmt.Fprintln(a.Out.W, "files")
		return
	}
	var answer strings.Builder
	answer.WriteString("words\n")
	for _, c := range at.fitting(candidates) {
		answer.WriteString(strings.TrimSuffix(c.word+"\t"+c.note, "\t") + "\n")
	}
	fmt.Fprint(a.Out.W, answer.String())
}

type candidate struct{ word, note string }

func plainWords(words ...string) []candidate {
	return lists.Map(words, func(word string) candidate { return candidate{word: word} })
}

// fitting keeps the candidates that carry on what was typed and are not in its list already. Names come
// from clusters and shared directories, so one that would mean something to a shell is left out.
func (at cursor) fitting(candidates []candidate) []candidate {
	inert := regexp.MustCompile(`^[\w.-]+=?$`)
	listed := strings.FieldsFunc(at.lead, func(r rune) bool { return r == ',' || r == '=' })
	return slices.DeleteFunc(candidates, func(c candidate) bool {
		return !strings.HasPrefix(c.word, at.stem) || !inert.MatchString(c.word) ||
			slices.Contains(listed, strings.TrimSuffix(c.word, "="))
	})
}

// completer works out what may stand at the cursor, from the commands' definitions.
type completer struct {
	ctx     context.Context
	program *cli.App
	cursor
}

func (c completer) candidates() (_ []candidate, files bool) {
	switch {
	case c.inPlugin:
		return nil, true
	case c.valueOf != nil:
		return c.flagValues()
	case c.inFlag:
		return c.flagNames(), false
	case c.command == nil:
		return c.commandNames(), false
	}
	usage := strings.Trim(c.command.ArgsUsage, "[]")
	switch {
	case usage == "PLAN...", usage == "FILE...":
		return nil, true
	case usage == "PARTITION...":
		return c.partitions(), false
	case usage == "":
		return c.flagNames(), false
	case c.arguments == 1 && strings.HasSuffix(usage, " FILE"):
		return nil, true
	case c.arguments > 0:
		return nil, false
	case usage == "RUN":
		return runIDs(), false
	case usage == "COMMAND":
		return c.commandNames(), false
	}
	var verbs []candidate
	for choice := range strings.SplitSeq(usage, " | ") {
		if verb, _, _ := strings.Cut(choice, " "); verb == strings.ToLower(verb) {
			verbs = append(verbs, candidate{word: verb})
		}
	}
	return verbs, false
}

func (c completer) flagValues() (_ []candidate, files bool) {
	switch c.valueOf.Names()[0] {
	case "by":
		return plainWords("broker", "dir", "topic", "partition"), false
	case "throttle", "disk-throttle":
		if placeholder(c.valueOf) == "RATE" { // Apache's takes only a number
			return plainWords("auto", "off"), false
		}
	case "election-type":
		return plainWords("preferred", "unclean"), false
	case "cluster":
		return plainWords(discovery.ThisHost().ClusterNames()...), false
	}
	switch placeholder(c.valueOf) {
	case "FILE":
		return nil, true
	case "TOPIC", "TOPICS":
		return plainWords(c.observe().TopicNames()...), false
	case "PARTITIONS":
		return c.partitions(), false
	case "IDS", "ID":
		return c.brokers(""), false
	case "OLD=NEW":
		if strings.HasSuffix(c.lead, "=") {
			return c.brokers(""), false
		}
		return c.brokers("="), false
	}
	return nil, false
}

func (c completer) flagNames() []candidate {
	name := func(flag cli.Flag) candidate { return candidate{"--" + flag.Names()[0], describeFlag(flag).text} }
	return append(lists.Map(shownFlags(c.flags), name), candidate{"--help", "show the flags and examples"})
}

func (c completer) commandNames() []candidate {
	named := func(command *cli.Command) candidate { return candidate{command.Name, command.Usage} }
	names := lists.Map(c.program.VisibleCommands(), named)
	for _, p := range listPlugins(c.program) {
		names = append(names, candidate{p.Name, "plugin"})
	}
	return names
}
