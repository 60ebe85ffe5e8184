// Package revoke takes the access that has ended out of a tenant's etcd, while no API server runs that could honour it.
package revoke

import (
	"context"
	"path"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	addonsv1 "nestling.example/nestling/api/addons/v1beta1"
	"nestling.example/nestling/controlplane/etcd"
	"nestling.example/nestling/controlplane/internal/apiconfig"
	"nestling.example/nestling/internal/grant"
	"nestling.example/nestling/tenant"
)

// stored is one of a grant's objects in etcd.
type stored struct {
	key, grant, fingerprint string
	revision                int64
}

// Ended deletes what the credentials' controller would, and returns the names of the grants whose ServiceAccount it has deleted.
// encryption is the API server's file, if it has one.
func Ended(ctx context.Context, data *etcd.Client, encryption []byte, host client.Reader, cluster tenant.Cluster) ([]string, error) {
	objects, accounts, err := read(ctx, data, encryption)
	if err != nil {
		return nil, err
	}
	// The host is read after etcd, so no object is newer than its credential.
	var credentials addonsv1.NestedCredentialList
	if err := host.List(ctx, &credentials, client.InNamespace(cluster.Namespace)); err != nil {
		return nil, err
	}
	byName := map[string]*addonsv1.NestedCredential{}
	for i := range credentials.Items {
		byName[credentials.Items[i].Name] = &credentials.Items[i]
	}
	var revoked []string
	// The accounts go last, since a second attempt needs them to know whose the other objects are.
	for i := len(objects) - 1; i >= 0; i-- {
		object, account := objects[i], accounts[objects[i].grant]
		if account == nil || !grant.HasEnded(object.fingerprint, account, cluster, byName[object.grant]) {
			continue
		}
		if err := data.Remove(ctx, object.key, object.revision); err != nil {
			return revoked, err
		}
		if object.fingerprint == grant.Fingerprint(account) {
			revoked = append(revoked, object.grant)
		}
	}
	return revoked, nil
}

// read returns the grants' objects, accounts first, and the accounts by their grant's name. It leaves out what the API server
// could not read either.
func read(ctx context.Context, data *etcd.Client, encryption []byte) ([]stored, map[string]*corev1.ServiceAccount, error) {
	var objects []stored
	accounts := map[string]*corev1.ServiceAccount{}
	for _, resource := range grant.Resources {
		atRest, err := apiconfig.Transformer(encryption, resource.String())
		if err != nil {
			return nil, nil, err
		}
		folder := "/registry/" + resource.Resource + "/"
		if resource.Group == corev1.GroupName {
			folder += metav1.NamespaceSystem + "/"
		}
		err = data.Scan(ctx, folder, func(key string, content []byte, revision int64) bool {
			name, isNamedSo := strings.CutPrefix(path.Base(key), grant.NamePrefix)
			if !isNamedSo {
				return true
			}
			object := apiconfig.Decode(ctx, atRest, key, content)
			if object == nil || object.GetLabels()[grant.Label] != name {
				return true
			}
			objects = append(objects, stored{key, name, grant.Fingerprint(object), revision})
			if account, isAccount := object.(*corev1.ServiceAccount); isAccount {
				holder := map[string]string{grant.HolderAnnotation: account.Annotations[grant.HolderAnnotation]}
				accounts[name] = &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{
					Namespace: account.Namespace, Name: account.Name, UID: account.UID, Annotations: holder,
				}}
			}
			return true
		})
		if err != nil {
			return nil, nil, err
		}
	}
	return objects, accounts, nil
}
