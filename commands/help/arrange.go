package help

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"kafka/commands/internal/console"
)

// Arrange rewrites a command line as COMMAND FLAGS -- ARGUMENTS. urfave/cli stops
// reading flags at the first argument, and `reassign plan.json --dry-run` must
// not run the plan. A plugin's command line is left as it is.
func Arrange(program *cli.App, args []string) ([]string, error) {
	command, rest := Split(program, args)
	if command == nil {
		return args, nil
	}
	if command.SkipFlagParsing {
		return slices.Concat([]string{command.Name}, rest), nil
	}
	flags, arguments, err := splitFlags(command, rest)
	if err != nil {
		return nil, fmt.Errorf("%w; see kafka %s --help", err, command.Name)
	}
	if slices.Contains(flags, "--help") {
		return []string{command.Name, "--help"}, nil
	}
	return slices.Concat([]string{command.Name}, flags, []string{"--"}, arguments), nil
}

// Split returns the built-in command that a command line names, or nil, and the other words.
func Split(program *cli.App, args []string) (*cli.Command, []string) {
	at := console.CommandAt(everyFlag(program), args)
	if at >= len(args) {
		return nil, args
	}
	return program.Command(args[at]), slices.Concat(args[:at], args[at+1:])
}

// everyFlag lists the flags of all commands, since a flag may come before its command.
func everyFlag(program *cli.App) []cli.Flag {
	flags := slices.Clone(program.Flags)
	for _, command := range program.Commands {
		flags = append(flags, command.Flags...)
	}
	return flags
}

// splitFlags also refuses what an unset shell variable leaves behind, which must never mean "everything".
func splitFlags(command *cli.Command, args []string) (flags, arguments []string, err error) {
	for i := 0; i < len(args); i++ {
		arg := args[i]
		if arg == "--" {
			arguments = append(arguments, args[i+1:]...)
			break
		}
		name, value, inline := strings.Cut(arg, "=")
		flag := console.FindFlag(command.Flags, arg)
		switch {
		case !console.IsFlag(arg):
			arguments = append(arguments, arg)
		case arg == "--help" || arg == "-h":
			return []string{"--help"}, nil, nil
		case flag == nil:
			return nil, nil, console.UnknownFlag(command, name)
		case !console.TakesValue(flag):
			flags = append(flags, arg)
		default:
			if !inline && i+1 < len(args) && !strings.HasPrefix(args[i+1], "--") {
				i++
				value = args[i]
			}
			if strings.Trim(value, ", \t") == "" {
				return nil, nil, fmt.Errorf("%s needs a value", name)
			}
			flags = append(flags, "--"+flag.Names()[0]+"="+value)
		}
	}
	if slices.Contains(arguments, "") {
		return nil, nil, errors.New("an argument is empty")
	}
	if len(arguments) > 0 && command.ArgsUsage == "" {
		return nil, nil, fmt.Errorf("%s takes no arguments, but got %q", command.Name, arguments[0])
	}
	return flags, arguments, nil
}
