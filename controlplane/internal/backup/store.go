package backup

import (
	"context"
	"crypto/sha256"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/minio/minio-go/v7"
)

const (
	suffix, checksumSuffix = ".backup", ".sha256"
	timeLayout             = "20060102T150405.000Z"
	partSize               = 16 << 20
)

// Store is a bucket, with all that is needed to use it.
type Store struct {
	Endpoint        string `json:"endpoint"`
	Region          string `json:"region,omitempty"`
	Bucket          string `json:"bucket"`
	Prefix          string `json:"prefix,omitempty"`
	AccessKeyID     string `json:"accessKeyID"`
	SecretAccessKey string `json:"secretAccessKey"`
	// ServiceAccount, if set, stands in place of the two keys.
	ServiceAccount string `json:"serviceAccount,omitempty"`
	CA             []byte `json:"ca,omitempty"`
	Key            string `json:"key"`
}

// CreationTime returns the time in a backup's name, or zero if it has none.
func CreationTime(name string) time.Time {
	stamp, _, _ := strings.Cut(path.Base(name), "-")
	created, _ := time.Parse(timeLayout, stamp)
	return created
}

type bucket struct {
	Store
	client *minio.Client
}

func (s Store) open() (bucket, error) {
	endpoint, err := url.Parse(s.Endpoint)
	if err != nil {
		return bucket{}, err
	}
	secure := endpoint.Scheme == "https"
	transport, err := minio.DefaultTransport(secure)
	if err == nil && secure && len(s.CA) > 0 {
		transport.TLSClientConfig.RootCAs, err = trusting(s.CA)
	}
	if err != nil {
		return bucket{}, fmt.Errorf("read the store's ca.crt: %w", err)
	}
	keys, err := s.credentials()
	if err != nil {
		return bucket{}, err
	}
	client, err := minio.New(endpoint.Host, &minio.Options{Creds: keys, Secure: secure, Region: s.Region, Transport: transport})
	return bucket{s, client}, err
}

// trusting adds to the usual CAs, which the same client needs for a token service or a proxy.
func trusting(ca []byte) (*x509.CertPool, error) {
	pool, err := x509.SystemCertPool()
	if err == nil && !pool.AppendCertsFromPEM(ca) {
		err = errors.New("it holds no PEM certificate")
	}
	return pool, err
}

func (b bucket) object(name string) string { return path.Join(b.Prefix, name) }

// put stores a backup, and after it the checksum that says it is whole. The backup goes through a file in
// scratch, because Google's store takes a checksum only with a size, and Object Lock takes no upload without one.
func (b bucket) put(ctx context.Context, scratch, name string, contents Contents, snapshot io.Reader) error {
	file, err := os.CreateTemp(scratch, "")
	if err != nil {
		return err
	}
	sum := sha256.New()
	if err := errors.Join(write(io.MultiWriter(file, sum), b.Key, contents, snapshot), file.Close()); err != nil {
		return err
	}
	options := minio.PutObjectOptions{PartSize: partSize, SendContentMd5: true}
	if _, err := b.client.FPutObject(ctx, b.Bucket, b.object(name), file.Name(), options); err != nil {
		return err
	}
	line := fmt.Sprintf("%x  %s\n", sum.Sum(nil), path.Base(name))
	_, err = b.client.PutObject(ctx, b.Bucket, b.object(name+checksumSuffix), strings.NewReader(line), int64(len(line)), options)
	return err
}

// prune deletes all but the newest of the backups of one series, and returns those that stay, newest first.
func (b bucket) prune(ctx context.Context, own, series string, keep int) ([]string, error) {
	var files []string
	folder := path.Dir(own)
	for object := range b.client.ListObjects(ctx, b.Bucket, minio.ListObjectsOptions{Prefix: b.object(folder) + "/"}) {
		if object.Err != nil {
			return nil, object.Err
		}
		files = append(files, path.Join(folder, path.Base(object.Key)))
	}
	kept, expired := selectExpired(files, own, series, keep)
	for _, name := range expired {
		// The checksum goes first, so that an interrupted deletion leaves nothing that looks like a whole backup.
		for _, file := range []string{name + checksumSuffix, name} {
			if err := b.client.RemoveObject(ctx, b.Bucket, b.object(file), minio.RemoveObjectOptions{}); err != nil {
				return nil, err
			}
		}
	}
	return kept, nil
}

// selectExpired counts only whole backups, so that failed ones never push out a good one. The Job's own backup always
// stays, though others look newer if a node's clock is ahead. Those stay too, since they may be from a Job that began later.
func selectExpired(files []string, own, series string, keep int) (kept, expired []string) {
	for _, name := range slices.Backward(slices.Sorted(slices.Values(files))) {
		switch {
		case !strings.HasSuffix(name, "-"+series+suffix):
		case len(kept) >= keep && name < own:
			expired = append(expired, name)
		case slices.Contains(files, name+checksumSuffix):
			kept = append(kept, name)
		}
	}
	return kept, expired
}
