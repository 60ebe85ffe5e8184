package e2e

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/creack/pty"
	"k8s.io/client-go/transport/websocket"
)

func TestTwoTenantsEachSeeOnlyTheirOwnLogs(t *testing.T) {
	t.Parallel()
	tenants := []*nested{alpha(t), beta(t)}
	for _, dev := range tenants {
		dev.start(t, "web", "echo I am "+dev.name)
	}
	for _, dev := range tenants {
		equal(t, "logs", dev.Kubectl(t, "logs", "web"), "I am "+dev.name)
		equal(t, "the host pod's logs", dev.onHost().Kubectl(t, "logs", "web"), "I am "+dev.name)
		contains(t, dev.sh(t, "web", "cat /proc/1/cmdline"), "I am "+dev.name)
	}
}

func TestLogsTakeEveryOption(t *testing.T) {
	t.Parallel()
	dev := alpha(t).newNamespace(t)
	const talker = `
		apiVersion: v1
		kind: Pod
		metadata: {name: talker}
		spec:
		  terminationGracePeriodSeconds: 1
		  volumes: [{name: state, emptyDir: {}}]
		  containers:
		  - {name: main, image: BUSYBOX, command: [sh, -c, "echo one; echo two; echo three; sleep 86400"]}
		  - name: phoenix
		    image: BUSYBOX
		    command: [sh, -c, "if [ -e /state/ran ]; then echo second; sleep 86400; fi; touch /state/ran; echo first"]
		    volumeMounts: [{name: state, mountPath: /state}]`
	// A busy kubelet sometimes drops the first container, and then the host itself has no previous log.
	eventually(t, func() error {
		dev.Kubectl(t, "delete", "pod", "talker", "--ignore-not-found")
		dev.apply(t, talker)
		dev.AwaitOutput(t, "second", "logs", "talker", "-c", "phoenix")
		_, err := dev.onHost().Try("logs", "talker", "-c", "phoenix", "--previous")
		return err
	})
	future := time.Now().Add(time.Hour).Format(time.RFC3339)
	for flags, want := range map[string]string{
		"-c main":                        "one\ntwo\nthree",
		"-c main --tail=1":               "three",
		"-c main --limit-bytes=5":        "one\nt",
		"-c main --since=1h":             "one\ntwo\nthree",
		"-c main --since-time=" + future: "",
		"-c phoenix --previous":          "first",
	} {
		equal(t, flags, dev.Kubectl(t, append([]string{"logs", "talker"}, strings.Fields(flags)...)...), want)
	}
	equal(t, "the log over a WebSocket", dev.overWebSocket(t, "pods/talker/log?container=main"), "one\ntwo\nthree\n")
	refused(dev.Try("logs", "talker", "-c", "main", "--previous"))(t, "(BadRequest): previous terminated container")
	stamp, line, _ := strings.Cut(dev.Kubectl(t, "logs", "talker", "-c", "main", "--tail=1", "--timestamps"), " ")
	must(time.Parse(time.RFC3339Nano, stamp))(t)
	equal(t, "the line after the timestamp", line, "three")
	eventually(t, func() error {
		if recent := dev.Kubectl(t, "logs", "talker", "-c", "main", "--since=1s"); recent != "" {
			return fmt.Errorf("--since=1s still shows %q", recent)
		}
		return nil
	})
}

// overWebSocket reads a path of the namespace as a dashboard in a browser does.
func (c *cluster) overWebSocket(t *testing.T, path string) (text string) {
	t.Helper()
	transport, holder, err := websocket.RoundTripperFor(c.Config)
	check(t, err)
	address := c.Config.Host + "/api/v1/namespaces/" + c.Namespace + "/" + path
	request := must(http.NewRequestWithContext(t.Context(), http.MethodGet, address, nil))(t)
	connection := must(websocket.Negotiate(transport, holder, request, "binary.k8s.io"))(t)
	defer connection.Close()
	for {
		_, message, err := connection.ReadMessage()
		if err != nil {
			return text
		}
		text += string(message)
	}
}

func TestStreamsWorkOverWebSocketAndSPDY(t *testing.T) {
	t.Parallel()
	dev := alpha(t).newNamespace(t)
	dev.start(t, "web", "echo served > /tmp/index.html; httpd -p 8080 -h /tmp")
	dev.apply(t, `
		apiVersion: v1
		kind: Pod
		metadata: {name: echo}
		spec:
		  terminationGracePeriodSeconds: 1
		  containers: [{name: echo, image: BUSYBOX, stdin: true, command: [sh, -c, 'while read -r line; do echo "heard $line"; done']}]`)
	dev.awaitReady(t, "echo")

	for protocol, websockets := range map[string]string{"WebSocket": "true", "SPDY": "false"} {
		t.Run(protocol, func(t *testing.T) {
			client := dev.withEnv("KUBECTL_REMOTE_COMMAND_WEBSOCKETS="+websockets, "KUBECTL_PORT_FORWARD_WEBSOCKETS="+websockets)
			equal(t, "exec with stdin", must(client.TryWithInput("abc", "exec", "-i", "web", "--", "tr", "a-z", "A-Z"))(t), "ABC")
			equal(t, "arguments", client.Kubectl(t, "exec", "web", "--", "printf", "%s|", "a b", "&container=x", ""), "a b|&container=x||")
			contains(t, execInTerminal(t, client, "web", "tty"), "/dev/pts/")
			refused(client.Try("exec", "web", "--", "sh", "-c", "echo to-stderr >&2; exit 7"))(t, " 7\n", "to-stderr")

			sent, received := filepath.Join(t.TempDir(), "sent"), filepath.Join(t.TempDir(), "received")
			content := strings.Repeat(rand.Text()+"\x00\r\n", 1<<16)
			check(t, os.WriteFile(sent, []byte(content), 0o600))
			client.Kubectl(t, "cp", sent, "web:/tmp/"+protocol)
			client.Kubectl(t, "cp", "web:/tmp/"+protocol, received)
			equal(t, "the copied file is whole", string(must(os.ReadFile(received))(t)) == content, true)

			forwarding := nextLine(t, stream(t, client.Command(t.Context(), "port-forward", "--address=127.0.0.1", "web", ":8080")))
			_, body := httpGet(t, http.DefaultClient, "http://"+strings.Fields(forwarding)[2], "")
			equal(t, "port-forward", body, "served\n")

			ctx, cancel := context.WithTimeout(t.Context(), patience)
			defer cancel()
			attach := client.Command(ctx, "attach", "-i", "echo")
			input := must(attach.StdinPipe())(t)
			lines := stream(t, attach)
			must(io.WriteString(input, protocol+"\n"))(t)
			equal(t, "attach", nextLine(t, lines), "heard "+protocol)
		})
	}
}

// execInTerminal gives kubectl a terminal, without which it would not ask for one in the pod.
func execInTerminal(t *testing.T, client *cluster, pod, command string) string {
	t.Helper()
	terminal := must(pty.Start(client.Command(t.Context(), "exec", "-it", pod, "--", command)))(t)
	defer terminal.Close()
	printed, _ := io.ReadAll(terminal) // Linux ends a terminal with an error.
	return string(printed)
}

func httpGet(t testing.TB, client *http.Client, url, token string) (status int, body string) {
	t.Helper()
	request := must(http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil))(t)
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	response, err := client.Do(request)
	check(t, err)
	defer response.Body.Close()
	return response.StatusCode, string(must(io.ReadAll(response.Body))(t))
}
