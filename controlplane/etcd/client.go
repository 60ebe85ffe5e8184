package etcd

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"slices"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	"google.golang.org/grpc"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/util/cert"

	"nestling.example/nestling/certs"
	"nestling.example/nestling/internal/owned"
	"nestling.example/nestling/tenant"
)

const (
	// A worker of the manager waits for these.
	requestTimeout = 5 * time.Second
	defragTimeout  = time.Minute
	// A value can take 1.5 MiB of the manager's memory.
	pageSize = 50
)

// Client talks to one tenant's etcd.
type Client struct {
	*clientv3.Client
	cluster tenant.Cluster
}

// Dial returns a client for the members at these addresses, which hold the tenant's certificate.
func Dial(cluster tenant.Cluster, addresses []string, certPEM, keyPEM, trustPEM []byte) (*Client, error) {
	pair, pairErr := tls.X509KeyPair(certPEM, keyPEM)
	roots, err := cert.NewPoolFromBytes(trustPEM)
	if err := errors.Join(pairErr, err); err != nil {
		return nil, err
	}
	connection, err := clientv3.New(clientv3.Config{
		Endpoints: addresses, Logger: zap.NewNop(),
		DialOptions: []grpc.DialOption{grpc.WithAuthority(cluster.ServiceHost(tenant.Etcd))}, // The certificate names no address.
		TLS:         &tls.Config{MinVersion: tls.VersionTLS12, RootCAs: roots, Certificates: []tls.Certificate{pair}},
	})
	return &Client{connection, cluster}, err
}

// Connect is Dial for the manager, which reads the keys from their Secrets.
func Connect(ctx context.Context, set owned.Set, addresses ...string) (*Client, error) {
	authorities, err := certs.LoadAuthorities(ctx, set)
	if err != nil {
		return nil, err
	}
	pair := &corev1.Secret{ObjectMeta: set.Meta(certs.EtcdClient.Secret(set.Cluster))}
	if _, err := set.Host.Find(ctx, pair); err != nil {
		return nil, err
	}
	trust := []byte(authorities.Trust(certs.EtcdCA))
	return Dial(set.Cluster, addresses, pair.Data[corev1.TLSCertKey], pair.Data[corev1.TLSPrivateKeyKey], trust)
}

// Members returns the members as a quorum knows them.
func (c *Client) Members(ctx context.Context) (map[int]Member, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	list, err := c.MemberList(ctx)
	if err != nil {
		return nil, err
	}
	members := map[int]Member{}
	for _, member := range list.Members {
		ordinal := 0
		for ordinal < MaxMembers && !slices.Contains(member.PeerURLs, peerURL(c.cluster, ordinal)) {
			ordinal++
		}
		if ordinal == MaxMembers {
			return nil, fmt.Errorf("it has a member at %v that is none of its pods; remove it with etcdctl", member.PeerURLs)
		}
		members[ordinal] = Member{ID: member.ID, Learner: member.IsLearner}
	}
	return members, nil
}

// Do joins a member as a learner, promotes it or removes it.
func (c *Client) Do(ctx context.Context, action Action, ordinal int, members map[int]Member) (err error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	switch id := members[ordinal].ID; action {
	case Join:
		_, err = c.MemberAddAsLearner(ctx, []string{peerURL(c.cluster, ordinal)})
	case Promote:
		_, err = c.MemberPromote(ctx, id)
	case Remove:
		if first := members[0]; ordinal != 0 && first.Ready {
			c.handOver(ctx, id, first.ID)
		}
		_, err = c.MemberRemove(ctx, id)
	}
	return err
}

// handOver moves the leadership away from a member before its removal, to avoid an election. A failure does no harm.
func (c *Client) handOver(ctx context.Context, from, to uint64) {
	all := c.Endpoints()
	defer c.SetEndpoints(all...)
	for _, address := range all {
		if status, err := c.Status(ctx, address); err == nil && status.Header.MemberId == from && status.Leader == from {
			c.SetEndpoints(address)
			_, _ = c.MoveLeader(ctx, to)
		}
	}
}

// Find returns the key of one of Kubernetes' stored objects that matches, or nothing.
func (c *Client) Find(ctx context.Context, matches func(key string, value []byte) bool) (found string, _ error) {
	// Secrets come first, since mostly only they are encrypted.
	for _, folder := range []string{"/registry/secrets/", "/registry/"} {
		err := c.Scan(ctx, folder, func(key string, value []byte, _ int64) bool {
			if matches(key, value) {
				found = key
			}
			return found == ""
		})
		if found != "" || err != nil {
			return found, err
		}
	}
	return "", nil
}

// Scan visits the keys in a folder, each with the revision of its last change, until visit returns false.
func (c *Client) Scan(ctx context.Context, folder string, visit func(key string, value []byte, revision int64) bool) error {
	for from, more := folder, true; more; {
		ctx, cancel := context.WithTimeout(ctx, requestTimeout)
		page, err := c.Get(ctx, from, clientv3.WithRange(clientv3.GetPrefixRangeEnd(folder)), clientv3.WithLimit(pageSize))
		cancel()
		if err != nil {
			return err
		}
		for _, item := range page.Kvs {
			if !visit(string(item.Key), item.Value, item.ModRevision) {
				return nil
			}
			from = string(item.Key) + "\x00"
		}
		more = page.More
	}
	return nil
}

// Read returns a key's value and the revision of its last change, or nothing.
func (c *Client) Read(ctx context.Context, key string) (value []byte, revision int64, _ error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	found, err := c.Get(ctx, key)
	if err != nil || len(found.Kvs) == 0 {
		return nil, 0, err
	}
	return found.Kvs[0].Value, found.Kvs[0].ModRevision, nil
}

// Remove deletes a key, unless it has changed since this revision.
func (c *Client) Remove(ctx context.Context, key string, revision int64) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	_, err := c.Txn(ctx).If(clientv3.Compare(clientv3.ModRevision(key), "=", revision)).Then(clientv3.OpDelete(key)).Commit()
	return err
}
