package integration

import (
	"crypto/x509"
	"debug/elf"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"kafka/internal/statedir"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/validate"
)

// unpackedImage is an OCI image's file system and settings.
type unpackedImage struct {
	root string
	v1.Config
}

func unpackImage(t *testing.T, archive string) unpackedImage {
	dir, root := t.TempDir(), t.TempDir()
	developer(t, dir, "tar", "-xf", archive)
	index, err := layout.ImageIndexFromPath(dir)
	must(t, err)
	must(t, validate.Index(index))
	tags, err := index.IndexManifest()
	must(t, err)
	index, err = index.ImageIndex(tags.Manifests[0].Digest)
	must(t, err)
	platforms, err := index.IndexManifest()
	must(t, err)
	must(t, same("platform", platforms.Manifests[0].Platform.String(), "linux/"+runtime.GOARCH))
	image, err := index.Image(platforms.Manifests[0].Digest)
	must(t, err)
	manifest, err := image.Manifest()
	must(t, err)
	for _, layer := range manifest.Layers {
		developer(t, root, "tar", "-xzf", filepath.Join(dir, "blobs/sha256", layer.Digest.Hex))
	}
	file, err := image.ConfigFile()
	must(t, err)
	return unpackedImage{root, file.Config}
}

// test runs the image's program with the image's variables. The test's user cannot change its root.
func (image unpackedImage) test(c *testCluster) {
	t, program := c.t, filepath.Join(image.root, image.Entrypoint[0])
	binary, err := elf.Open(program)
	must(t, err)
	defer func() { _ = binary.Close() }()
	must(t, same("it needs a loader, which the image lacks",
		slices.ContainsFunc(binary.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP }), false))
	authorities, err := os.ReadFile(filepath.Join(image.root, "etc/ssl/certs/ca-certificates.crt"))
	must(t, err)
	must(t, same("it has authorities", x509.NewCertPool().AppendCertsFromPEM(authorities), true))
	must(t, same("user", image.User, "65532:0"))

	pod := c.otherHost()
	for _, variable := range image.Env {
		name, path, _ := strings.Cut(variable, "=")
		pod.env[name] = filepath.Join(image.root, path)
	}
	pod.env["KAFKA_STATE_DIR"] = filepath.Join(image.root, statedir.SharedDir)
	pod.runProgram(program, "--version").wantCode(0).wantWords(releaseTag)
	target := placement{"piled-0": {4, 3}}
	pod.runProgram(program, "reassign", pod.planFile(target), "--yes").wantCode(0)
	c.awaitSettled(target)
}
