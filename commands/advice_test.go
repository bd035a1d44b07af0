package commands

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/urfave/cli/v2"

	"kafka/commands/help"
	"kafka/commands/internal/console"
	"kafka/internal/formats/policy"
	"kafka/internal/health"
	"kafka/internal/load/latency"
	"kafka/internal/planner"
	"kafka/internal/runs"
	"kafka/internal/testkit/sketch"
)

var (
	// advised matches "kafka" and the rest of its clause.
	advised = regexp.MustCompile("(^|[ `(\n])kafka ([a-z][a-z-]*)((?: [^ \n`;|&>)]+)*)")
	// standIn matches what a message puts in the place of a value.
	standIn    = regexp.MustCompile(`^([%\d]|[A-Z]{2}|[A-Z]$)`)
	flagName   = regexp.MustCompile(`--[a-z][a-z-]*`)
	apacheOnes = []string{"acls", "configs", "consumer-groups", "storage", "topics", "metadata-quorum"}
)

// textOf returns a sum of strings with VALUE for each part that is no literal.
func textOf(e ast.Expr) string {
	if sum, ok := e.(*ast.BinaryExpr); ok && sum.Op == token.ADD {
		return textOf(sum.X) + textOf(sum.Y)
	}
	if literal, ok := e.(*ast.BasicLit); ok && literal.Kind == token.STRING {
		text, _ := strconv.Unquote(literal.Value)
		return text
	}
	return "VALUE"
}

// eachMessage calls check with every string in the program's source.
func eachMessage(t *testing.T, check func(where, text string)) {
	files := token.NewFileSet()
	var visit func(ast.Node) bool
	visit = func(node ast.Node) bool {
		switch e := node.(type) {
		case *ast.BinaryExpr:
			if e.Op == token.ADD {
				check(files.Position(e.Pos()).String(), textOf(e))
				visitCalls(e, visit)
				return false
			}
		case *ast.BasicLit:
			check(files.Position(e.Pos()).String(), textOf(e))
		}
		return true
	}
	for _, root := range []string{".", "../internal", "../render", "../wire"} {
		err := filepath.WalkDir(root, func(path string, _ fs.DirEntry, err error) error {
			if !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") || strings.Contains(path, "testkit") {
				return err
			}
			file, err := parser.ParseFile(files, path, nil, parser.SkipObjectResolution)
			if err == nil {
				ast.Inspect(file, visit)
			}
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	}
}

// visitCalls goes on with the parts of a sum that textOf leaves out.
func visitCalls(e ast.Expr, visit func(ast.Node) bool) {
	if sum, ok := e.(*ast.BinaryExpr); ok && sum.Op == token.ADD {
		visitCalls(sum.X, visit)
		visitCalls(sum.Y, visit)
	} else if _, isLiteral := e.(*ast.BasicLit); !isLiteral {
		ast.Inspect(e, visit)
	}
}

func flagOf(command *cli.Command, word string) cli.Flag {
	name, _, _ := strings.Cut(strings.TrimLeft(word, "-"), "=")
	if i := slices.IndexFunc(command.Flags, func(f cli.Flag) bool { return slices.Contains(f.Names(), name) }); i >= 0 {
		return command.Flags[i]
	}
	return nil
}

// typed returns the words that belong to the command, and not to the sentence around it.
func typed(command *cli.Command, words []string) (args []string) {
	wantsValue := false
	for i, word := range words {
		bare := strings.TrimRight(word, ".,:")
		isVerb := i == 0 && slices.Contains(strings.FieldsFunc(command.ArgsUsage+command.UsageText,
			func(r rune) bool { return r < 'a' || r > 'z' }), bare)
		isFlag := strings.HasPrefix(word, "--")
		if !wantsValue && !isFlag && !isVerb && (!standIn.MatchString(word) || command.ArgsUsage+command.UsageText == "") {
			break
		}
		flag := flagOf(command, bare)
		args = append(args, bare)
		wantsValue = isFlag && flag != nil && console.TakesValue(flag) && !strings.Contains(word, "=")
		if bare != word || strings.HasPrefix(word, "'") {
			break
		}
	}
	if wantsValue {
		args = append(args, "VALUE")
	}
	return args
}

// whyNotParse says what is wrong with each command that the text advises, and counts them.
func whyNotParse(program *cli.App, text string) (problems []string, count int) {
	for at := advised.FindStringSubmatchIndex(text); at != nil; at = advised.FindStringSubmatchIndex(text) {
		name, words := text[at[4]:at[5]], strings.Fields(text[at[6]:at[7]])
		lead := text[:at[3]]
		text = "." + text[at[5]:]
		command := program.Command(name)
		if command == nil {
			isMeant := strings.HasSuffix(lead, "`") || strings.HasSuffix(lead, "run ") || strings.HasSuffix(lead, "with ")
			if len(words) > 0 {
				isMeant = strings.HasPrefix(words[0], "--") || standIn.MatchString(words[0])
			}
			if isMeant && !slices.Contains(apacheOnes, name) {
				problems = append(problems, "there is no command kafka "+name)
			}
			continue
		}
		count++
		args := append([]string{name}, typed(command, words)...)
		if _, err := help.Arrange(program, args); err != nil {
			problems = append(problems, fmt.Sprintf("kafka %s: %v", strings.Join(args, " "), err))
		}
	}
	return problems, count
}

func TestEveryAdvisedCommandParses(t *testing.T) {
	program, total := (&app{}).program(), 0
	for _, bad := range []string{
		"try kafka retire %d --onto 4.", "run kafka relase 3", "kafka verify; kafka cancel --al",
	} {
		if problems, _ := whyNotParse(program, bad); len(problems) != 1 {
			t.Errorf("%q has the problems %q, want one", bad, problems)
		}
	}
	eachMessage(t, func(where, text string) {
		problems, count := whyNotParse(program, text)
		for _, problem := range problems {
			t.Errorf("%s: %s", where, problem)
		}
		total += count
	})
	if total < 200 {
		t.Errorf("only %d commands were found", total)
	}
}

const fourBrokers = `
	broker 1 /d=100GB:50GB
	broker 2 /d=100GB:50GB
	broker 3 /d=100GB:50GB
	broker 4 down
	orders-0 1,4
	`

func TestRetireTakesTheFlagsThatItsDrainAdvises(t *testing.T) {
	retire := (&app{}).program().Command("retire")
	for _, trouble := range []string{"vip-0 1,4", "lost-0 4", "wide-0 1,2,3,4", "large-0 1,4 size=45GB"} {
		c := sketch.Cluster(fourBrokers + trouble)
		c.Policy, _ = policy.Parse("policy.yaml", []byte("topics: [{match: vip, frozen: true}]"))
		result, err := runs.MakePlan(c, planner.Options{Remove: []int32{4}, MinFree: runs.DefaultMinFree})
		said := fmt.Sprint(err, result.Unmet)
		flags := flagName.FindAllString(said, -1)
		if len(flags) == 0 {
			t.Errorf("%s: no flag is advised in %s", trouble, said)
		}
		for _, flag := range flags {
			if flagOf(retire, flag) == nil && flag != "--remove" { // which is its arguments
				t.Errorf("retire has no %s: %s", flag, said)
			}
		}
	}
}

func TestStatusAdvisesARemovalThatThePolicyAllows(t *testing.T) {
	c := sketch.Cluster(fourBrokers + "vip-0 1,4")
	c.Policy, _ = policy.Parse("policy.yaml", []byte("topics: [{match: vip, frozen: true}]"))
	findings := health.Assess(c, latency.Reading{}, 100, runs.DefaultMinFree).Findings
	dead := findings[slices.IndexFunc(findings, func(f health.Finding) bool { return f.Kind == health.DeadBrokers })]
	program, moves := (&app{}).program(), 0
	program.Command("reassign").Action = func(flags *cli.Context) error {
		options, _ := planningOptions(flags)
		result, err := runs.MakePlan(c, options)
		moves = len(result.Assignments)
		return err
	}
	if err := program.Run(strings.Fields(dead.Command)); err != nil || moves != 1 {
		t.Errorf("%s makes %d moves: %v", dead.Command, moves, err)
	}
}
