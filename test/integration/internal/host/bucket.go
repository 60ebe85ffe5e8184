package host

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
)

const (
	// BucketName names the host's one bucket.
	BucketName = "backups"
	// BucketLogin is both its user and its password.
	BucketLogin = "tester"
)

// Bucket returns the endpoint of an S3 store, which starts at the first call.
func (h *Host) Bucket() (string, error) { return h.bucket() }

func (h *Host) startBucket() (string, error) {
	dir, err := os.MkdirTemp(h.dir, "bucket")
	if err != nil {
		return "", err
	}
	ip := h.network.loopback(h.network.newIP()).String()
	// It names sockets in /tmp after its ports, where another run, or another user's, may have left some.
	tens := 1000 + rand.IntN(1000)
	port := func(last int) string { return fmt.Sprint(tens, "", last) }
	h.daemon("weed", "server", "-s3", "-dir="+dir, "-ip="+ip, "-ip.bind="+ip,
		"-master.port="+port(0), "-volume.port="+port(1), "-filer.port="+port(2), "-s3.port="+port(3),
		"-master.telemetry=false", "-master.volumeSizeLimitMB=64", "-volume.max=64", "-volume.minFreeSpace=0")
	h.running.Go(func() {
		<-h.lifetime.Done()
		sockets, _ := filepath.Glob(fmt.Sprintf("/tmp/seaweedfs-*-[12]%03d[0-3].sock", tens%1000))
		for _, socket := range sockets {
			_ = os.Remove(socket)
		}
	})
	store, err := minio.New(ip+":"+port(3), &minio.Options{Creds: credentials.NewStaticV4(BucketLogin, BucketLogin, ""), MaxRetries: 1})
	if err != nil {
		return "", err
	}
	ctx, cancel := context.WithTimeout(h.lifetime, 6*time.Minute)
	defer cancel()
	if err := retry(ctx, func() error { return store.MakeBucket(ctx, BucketName, minio.MakeBucketOptions{}) }); err != nil {
		return "", fmt.Errorf("make the bucket: %w", err)
	}
	return store.EndpointURL().String(), nil
}
