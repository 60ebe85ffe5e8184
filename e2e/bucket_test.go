package e2e

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httputil"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"

	"nestling.example/nestling/sandbox"
	"nestling.example/nestling/sandbox/node"
)

const (
	s3Port                    = 8333
	s3User, s3Password        = "tester", "not a secret at all"
	bucketName, backupKeyText = "backups", "this key opens the backups of tests and no others"
)

// dialOnNode opens a connection from inside a sandbox.
func dialOnNode(box *sandbox.Sandbox, address string) (connection net.Conn, err error) {
	err = inNetworkOf(box, node.First, func() (err error) {
		connection, err = net.Dial("tcp", address)
		return err
	})
	return connection, err
}

// startBucket runs SeaweedFS on the sandbox's node, where pods take it for a store on the internet.
func startBucket(t testing.TB) *minio.Client {
	t.Helper()
	program := filepath.Join(must(store.SeaweedFS(t.Context()))(t), "bin", "weed")
	weed := exec.CommandContext(context.Background(), program, "server", "-s3", "-dir="+t.TempDir(), "-ip=127.0.0.1", "-ip.bind=0.0.0.0",
		"-master.telemetry=false", "-master.volumeSizeLimitMB=64", "-volume.max=64", "-volume.minFreeSpace=0")
	weed.Dir, weed.Env = t.TempDir(), append(os.Environ(), "AWS_ACCESS_KEY_ID="+s3User, "AWS_SECRET_ACCESS_KEY="+s3Password)
	check(t, inNetworkOf(box, node.First, weed.Start))
	t.Cleanup(func() {
		_ = weed.Process.Kill()
		_ = weed.Wait()
	})
	bucket := must(minio.New(fmt.Sprint("127.0.0.1:", s3Port), &minio.Options{
		Creds: credentials.NewStaticV4(s3User, s3Password, ""), MaxRetries: 1,
		Transport: &http.Transport{DialContext: func(_ context.Context, _, address string) (net.Conn, error) {
			return dialOnNode(box, address)
		}},
	}))(t)
	eventually(t, func() error { return bucket.MakeBucket(t.Context(), bucketName, minio.MakeBucketOptions{}) })
	return bucket
}

// lockedBucket leads to the bucket, and like one with Object Lock takes no upload without a checksum.
func lockedBucket(w http.ResponseWriter, r *http.Request) {
	if r.Method == http.MethodPut && r.Header.Get("Content-Md5") == "" {
		http.Error(w, "Content-MD5 is required with Object Lock", http.StatusBadRequest)
		return
	}
	(&httputil.ReverseProxy{
		Rewrite: func(relayed *httputil.ProxyRequest) {
			relayed.Out.URL.Scheme, relayed.Out.URL.Host = "http", fmt.Sprint("127.0.0.1:", s3Port)
		},
		Transport: &http.Transport{DialContext: func(_ context.Context, _, address string) (net.Conn, error) {
			return dialOnNode(box, address)
		}},
	}).ServeHTTP(w, r)
}

// shareBucket lets another sandbox's pods reach the bucket under the same address.
func shareBucket(t *testing.T, with *sandbox.Sandbox) {
	t.Helper()
	listener, _ := listenOnNode(t, with, s3Port)
	serveUntilDone(t, listener, http.HandlerFunc(lockedBucket))
}

// backupStore gives this namespace the Secrets for the bucket, and returns the fields of a spec that name them.
func (c *cluster) backupStore(t testing.TB) string {
	t.Helper()
	c.Kubectl(t, "create", "secret", "generic", "backups", "--from-literal=AWS_ACCESS_KEY_ID="+s3User,
		"--from-literal=AWS_SECRET_ACCESS_KEY="+s3Password, "--from-literal=key="+backupKeyText+"\n")
	c.Kubectl(t, "label", "secret", "backups", "addons.cluster.x-k8s.io/shareable=true")
	return fmt.Sprintf(`s3: {endpoint: "http://%s:%d", bucket: %s, prefix: site/, credentialsSecretRef: {name: backups}}, `+
		`passphraseSecretKeyRef: {name: backups, key: key}`, node.OutsideIP, s3Port, bucketName)
}

func download(t testing.TB, bucket *minio.Client, name string) []byte {
	t.Helper()
	object := must(bucket.GetObject(t.Context(), bucketName, "site/"+name, minio.GetObjectOptions{}))(t)
	defer object.Close()
	return must(io.ReadAll(object))(t)
}

func upload(t testing.TB, bucket *minio.Client, name string, content []byte) {
	t.Helper()
	size := int64(len(content))
	must(bucket.PutObject(t.Context(), bucketName, "site/"+name, bytes.NewReader(content), size, minio.PutObjectOptions{}))(t)
}
