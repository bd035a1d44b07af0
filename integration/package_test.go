package integration

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"kafka/internal/statedir"
)

const releaseTag = "v1.2.3"

// developer runs a program in dir with the environment of the test run, Go's caches included.
func developer(t testing.TB, dir string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), args[0], args[1:]...)
	cmd.Dir = dir
	for _, variable := range os.Environ() {
		// What steers the make or git that runs the tests must not steer these.
		if !strings.HasPrefix(variable, "MAKE") && !strings.HasPrefix(variable, "GIT_") &&
			!strings.HasPrefix(variable, "VERSION=") {
			cmd.Env = append(cmd.Env, variable)
		}
	}
	cmd.Env = append(cmd.Env, "GIT_CONFIG_GLOBAL="+os.DevNull, "PATH="+os.Getenv("PATH")+":/usr/sbin:/sbin")
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", strings.Join(args, " "), err, output)
	}
	return string(output)
}

// cloneRelease commits the working tree to a new repository, tags it, and returns a clone of that.
func cloneRelease(t testing.TB) string {
	t.Helper()
	dir := t.TempDir()
	origin := filepath.Join(dir, "origin.git")
	developer(t, dir, "git", "init", "--bare", origin)
	for _, args := range [][]string{{"add", "--all"}, {"commit", "--message", "Release"}, {"tag", releaseTag}} {
		git := []string{"git", "--git-dir", origin, "--work-tree", ".", "-c", "user.name=test", "-c",
			"user.email=test@localhost"}
		developer(t, "..", append(git, args...)...)
	}
	developer(t, dir, "git", "clone", "file://"+origin, "clone")
	return filepath.Join(dir, "clone")
}

// filesUnder lists everything but directories.
func filesUnder(t testing.TB, dir string) (files []string) {
	t.Helper()
	must(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files = append(files, strings.TrimPrefix(path, dir))
		}
		return err
	}))
	return files
}

func (s *shell) runProgram(program string, args ...string) result {
	s.t.Helper()
	return s.start(exec.Command(program, args...)).wait()
}

func TestInstallFromAClone(t *testing.T) {
	t.Parallel()
	clone := cloneRelease(t)
	developer(t, clone, "make", "build")
	built, err := os.Stat(filepath.Join(clone, "bin/kafka"))
	if must(t, err); built.Size() >= 32*mB {
		t.Errorf("the binary has %d bytes, want under 32 MB", built.Size())
	}

	t.Run("make install", func(t *testing.T) {
		stage := filepath.Join(t.TempDir(), "a stage")
		developer(t, clone, "make", "install", "DESTDIR="+stage, "PREFIX=/opt/tools")
		prefix := filepath.Join(stage, "opt/tools")
		must(t, same("files outside PREFIX", len(filesUnder(t, stage))-len(filesUnder(t, prefix)), 0))
		service, err := os.ReadFile(filepath.Join(prefix, "lib/systemd/system/kafka-verify.service"))
		must(t, err)
		must(t, same("the service runs the installed binary",
			strings.Contains(string(service), "\nExecStart=/opt/tools/bin/kafka verify"), true))

		c := sharedCluster(t, preferably(kraft))
		binary := filepath.Join(prefix, "bin/kafka")
		c.runProgram(binary, "--version").wantCode(0).wantWords("version " + releaseTag + "\n")
		c.wantRebalancedBy(binary)

		developer(t, clone, "make", "uninstall", "DESTDIR="+stage, "PREFIX=/opt/tools")
		must(t, same("left behind", filesUnder(t, stage), []string{}))
	})

	t.Run("deb and image", func(t *testing.T) {
		if _, err := os.Stat("/etc/debian_version"); err != nil {
			t.Skip("only Debian and its kin can install a .deb")
		}
		// Without -trimpath the build is the one above, and is cached.
		developer(t, clone, "make", "dist", "PLATFORMS=linux/"+runtime.GOARCH, "PACKAGES=deb oci", "DIST_FLAGS=")
		developer(t, filepath.Join(clone, "dist"), "sha256sum", "--check", "SHA256SUMS")
		image := unpackImage(t, filepath.Join(clone, "dist", "kafka-reassign_"+releaseTag+".oci.tar"))
		image.test(testDeb(t, filepath.Join(clone, "dist", "kafka-reassign_1.2.3_"+runtime.GOARCH+".deb")))
	})
}

// wantRebalancedBy piles a topic up on broker 1, and has the binary spread it.
func (c *testCluster) wantRebalancedBy(binary string) {
	c.t.Helper()
	c.createTopic("piled", mB/8, slices.Repeat([]ids{{1}}, 8)...)
	c.runProgram(binary, "reassign", "--rebalance", "--topics", "piled", "--yes").wantCode(0)
	eventually(c.t, func() error {
		held := map[string]int{}
		for name, replicas := range c.placement() {
			if strings.HasPrefix(name, "piled-") {
				held[fmt.Sprint(replicas)]++
			}
		}
		return same("partitions by broker", held, "map[[1]:2 [2]:2 [3]:2 [4]:2]")
	})
	c.awaitThrottles(nil)
}

// testDeb installs the package in a root of its own, which needs no privilege. It returns the cluster that it used.
func testDeb(t *testing.T, deb string) *testCluster {
	root := t.TempDir()
	for _, dir := range []string{"etc", "var/lib/dpkg"} {
		must(t, os.MkdirAll(filepath.Join(root, dir), 0o755))
	}
	// Only root could give the journal to a new group.
	must(t,
		os.WriteFile(filepath.Join(root, "etc/group"), fmt.Appendf(nil, "kafka-reassign:x:%d:\n", os.Getgid()), 0o644))
	dpkg := func(args ...string) {
		developer(t, root, append([]string{"dpkg", "--root", root, "--log", os.DevNull,
			"--force-not-root,script-chrootless,depends"}, args...)...)
	}
	dpkg("--install", deb)

	must(t, same("programs on PATH", filesUnder(t, filepath.Join(root, "usr/bin")), []string{"/kafka"}))
	must(t, same("jobs that are turned on", filesUnder(t, filepath.Join(root, "etc")), []string{"/group"}))
	for _, file := range []string{
		"share/bash-completion/completions/kafka", "share/zsh/vendor-completions/_kafka",
		"share/fish/vendor_completions.d/kafka.fish", "share/kafka-reassign/kafka-alerts.yml",
		"lib/systemd/system/kafka-heal.timer", "lib/systemd/system/kafka-heal.service",
		"lib/systemd/system/kafka-verify.timer", "share/man/man1/kafka-log-dirs.1kafka.gz",
	} {
		_, err := os.Stat(filepath.Join(root, "usr", file))
		must(t, err)
	}
	shared := filepath.Join(root, statedir.SharedDir)
	info, err := os.Stat(shared)
	must(t, err)
	must(t, same("the journal's mode", info.Mode(), fs.ModeDir|fs.ModeSetgid|0o775))
	cron, err := os.ReadFile(filepath.Join(root, "usr/share/kafka-reassign/kafka-verify.cron"))
	must(t, err)
	_, cronJob, _ := strings.Cut(string(cron), "\n* * * * * root ")

	c := sharedCluster(t, preferably(kraft))
	c.env["KAFKA_STATE_DIR"], c.env["MANPATH"] = shared, filepath.Join(root, "usr/share/man")
	c.runProgram("man", "kafka-reassign").wantCode(0).wantWords("EXAMPLES", "EXIT STATUS", "--throttle")
	c.runProgram("man", "kafka-log-dirs").wantCode(0).wantWords("--by")

	c.wantRebalancedBy(filepath.Join(root, "usr/bin/kafka"))
	c.createTopic("orders", heldBytes, ids{1, 2})
	target := placement{"orders-0": {3, 1}}
	c.runProgram(filepath.Join(root, "usr/bin/kafka"), "reassign", c.planFile(target), "--yes", "--detach",
		"--throttle", heldRate).wantCode(0)
	c.runProgram(filepath.Join(root, "usr/lib/kafka-reassign/bin/kafka-verify"), "--quiet").wantCode(3)
	c.runProgram("sh", "-c", root+cronJob).wantCode(0).wantSilence()
	c.runProgram(filepath.Join(root, "usr/lib/kafka-reassign/bin/kafka-throttle.sh"), "set", releaseRate).wantCode(0)
	c.awaitReplicas(target)
	eventually(t, func() error {
		c.runProgram("sh", "-c", root+cronJob).wantCode(0).wantSilence()
		return same("throttles", len(c.throttles()), 0)
	})

	runs := filesUnder(t, shared)
	must(t, same("the journal has the run", strings.Contains(fmt.Sprint(runs), ".jsonl"), true))
	dpkg("--purge", "kafka-reassign")
	must(t, same("the journal after a purge", filesUnder(t, shared), runs))
	_, err = os.Stat(filepath.Join(root, "usr"))
	must(t, same("the files are gone", os.IsNotExist(err), true))
	return c
}
