package kubelet

import (
	"bufio"
	"net/http"
	"sync"
)

const bufferBytes = 32 << 10

// The agent's heap is small, so new buffers for each request would keep its garbage collector busy.
var (
	spareBuffers = sync.Pool{New: func() any { return new([bufferBytes]byte) }}
	spareBatches = sync.Pool{New: func() any { return bufio.NewWriterSize(nil, 2*bufferBytes) }}
)

type copyBuffers struct{}

func (copyBuffers) Get() []byte       { return spareBuffers.Get().(*[bufferBytes]byte)[:] }
func (copyBuffers) Put(buffer []byte) { spareBuffers.Put((*[bufferBytes]byte)(buffer)) }

// batchingWriter cannot be flushed by the proxy.
type batchingWriter struct {
	http.ResponseWriter
	buffer *bufio.Writer
}

func inBatches(w http.ResponseWriter) batchingWriter {
	buffer := spareBatches.Get().(*bufio.Writer)
	buffer.Reset(w)
	return batchingWriter{w, buffer}
}

func (w batchingWriter) Write(data []byte) (int, error) { return w.buffer.Write(data) }

func (w batchingWriter) finish() {
	// These fail only if the caller has gone.
	_, _ = w.buffer.Flush(), http.NewResponseController(w.ResponseWriter).Flush()
	w.buffer.Reset(nil)
	spareBatches.Put(w.buffer)
}
