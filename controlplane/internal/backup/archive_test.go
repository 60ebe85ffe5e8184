package backup

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"nestling.example/nestling/certs"
	"nestling.example/nestling/internal/pki"
	"nestling.example/nestling/tenant"
)

const testKey = "a passphrase that is long enough.."

func TestABackupOpensOnlyWholeAndWithItsKey(t *testing.T) {
	snapshot := make([]byte, 200<<10)
	_, _ = rand.NewChaCha8([32]byte{}).Read(snapshot)
	var stored, opened bytes.Buffer
	if err := write(&stored, testKey, Contents{KubernetesVersion: "v1.34.3"}, bytes.NewReader(snapshot)); err != nil {
		t.Fatal(err)
	}
	whole := stored.Bytes()
	contents, err := read(bytes.NewReader(whole), testKey, &opened)
	if err != nil || contents.KubernetesVersion != "v1.34.3" || !bytes.Equal(opened.Bytes(), snapshot) {
		t.Fatalf("got %+v, %v", contents, err)
	}
	flipped := bytes.Clone(whole)
	flipped[len(whole)-100] ^= 1
	for name, c := range map[string]struct {
		content   []byte
		key, want string
	}{
		"another key":   {whole, testKey + "!", "not encrypted with this key"},
		"a flipped bit": {flipped, testKey, "damaged"},
		"cut short":     {whole[:len(whole)/2], testKey, "damaged"},
		"empty":         {nil, testKey, "damaged"},
	} {
		if _, err := read(bytes.NewReader(c.content), c.key, io.Discard); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestPruningCountsOnlyWholeBackupsOfItsOwnLine(t *testing.T) {
	files := strings.Fields(`1-old.backup 1-old.backup.sha256 2-new.backup 2-new.backup.sha256 3-new.backup 3-new.backup.sha256
		4-new.backup 5-new.backup 5-new.backup.sha256 notes.txt`)
	for _, c := range []struct {
		own, series string
		keep        int
		want        string
	}{
		{"5-new.backup", "new", 2, "[5-new.backup 3-new.backup] [2-new.backup]"},
		{"5-new.backup", "new", 1, "[5-new.backup] [4-new.backup 3-new.backup 2-new.backup]"},
		{"5-new.backup", "new", 9, "[5-new.backup 3-new.backup 2-new.backup] []"},
		{"3-new.backup", "new", 1, "[5-new.backup 3-new.backup] [2-new.backup]"},
		{"1-old.backup", "old", 1, "[1-old.backup] []"},
	} {
		if kept, expired := selectExpired(files, c.own, c.series, c.keep); fmt.Sprint(kept, expired) != c.want {
			t.Errorf("%+v: it keeps %v and deletes %v", c, kept, expired)
		}
	}
}

func TestABackupIsOnlyOfItsOwnNamespaceAndName(t *testing.T) {
	dev, other := tenant.Cluster{Namespace: "team", Name: "dev"}, tenant.Cluster{Namespace: "rival", Name: "dev"}
	authority, err := pki.NewAuthority(string(dev.ID())+"-ca@1", time.Now())
	if err != nil {
		t.Fatal(err)
	}
	for what, test := range map[string]struct {
		contents Contents
		name     string
	}{
		"one that says so, in another's folder": {Contents{Cluster: dev}, "rival/dev/1.backup"},
		"the first format, by its folder":       {Contents{}, "team/dev/1.backup"},
		"the first format, by its CA": {
			Contents{Keys: certs.Keys{certs.ClusterCA: {Certificate: authority.CertPEM, Key: authority.KeyPEM}}}, "renamed.backup",
		},
	} {
		if test.contents.UpToDate(test.name, dev).Cluster != dev || test.contents.UpToDate(test.name, other).Cluster == other {
			t.Errorf("%s is not its cluster's alone", what)
		}
	}
}
