import { once } from 'node:events';
import { createServer, type RequestListener } from 'node:http';
import { type AddressInfo, connect } from 'node:net';
import { onTestFinished } from 'vitest';

/** On loopback, until the test ends. */
export async function serve(listener: RequestListener) {
  const server = createServer(listener);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  return { server, url: `http://127.0.0.1:${(server.address() as AddressInfo).port}` };
}

/** It notes the tunnels that it is asked for, and leads each to `target`. */
export async function serveProxy(target: string) {
  const { server, url } = await serve((_, response) => response.writeHead(405).end());
  const tunnels: string[] = [];
  server.on('connect', (request, socket) => {
    tunnels.push(`http://${request.url}`);
    const onward = connect(Number(new URL(target).port), '127.0.0.1');
    socket.write('HTTP/1.1 200 OK\r\n\r\n');
    socket
      .on('error', () => onward.destroy())
      .pipe(onward.on('error', () => socket.destroy()))
      .pipe(socket);
  });
  return { url, tunnels };
}
