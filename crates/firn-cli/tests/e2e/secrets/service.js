// An HTTPS service with HTTP/1.1, HTTP/2 and WebSockets, and a proxy such as a company has.
// It works in the directory that it is started in, and ends with its standard input.

const { spawn } = require('child_process');
const crypto = require('crypto');
const fs = require('fs');
const http = require('http');
const http2 = require('http2');
const net = require('net');
const zlib = require('zlib');

const token = process.env.TOKEN;
const log = (entry) => fs.appendFileSync('requests', JSON.stringify(entry) + '\n');
const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

let waiting = [];
const acknowledged = () => new Promise((resolve) => waiting.push(resolve));

function hasToken({ authorization = '' }) {
  const login = Buffer.from(authorization.replace(/^basic /i, ''), 'base64').toString();
  return authorization.includes(token) || login.includes(token);
}

function git(request, response, body) {
  const [path, query = ''] = request.url.slice('/git'.length).split('?');
  const env = {
    ...process.env, GIT_PROJECT_ROOT: process.cwd(), GIT_HTTP_EXPORT_ALL: '1', REMOTE_USER: 'me',
    PATH_INFO: path, QUERY_STRING: query, REQUEST_METHOD: request.method,
    CONTENT_TYPE: request.headers['content-type'] ?? '',
    HTTP_CONTENT_ENCODING: request.headers['content-encoding'] ?? '',
  };
  const backend = spawn('git', ['http-backend'], { env });
  const pieces = [];
  backend.stdin.on('error', () => {}).end(body);
  backend.stdout.on('data', (piece) => pieces.push(piece)).on('end', () => {
    const all = Buffer.concat(pieces);
    const end = all.indexOf('\r\n\r\n');
    response.setHeader('content-type', /content-type: (.*)/i.exec(all.subarray(0, end))[1]);
    response.end(all.subarray(end + 4));
  });
}

const routes = {
  // The test reads the log to see what arrived.
  ping: (_, response) => response.end('pong'),
  echo(request, response) {
    const sent = request.headers.authorization ?? '';
    response.setHeader('x-echo', sent);
    response.setHeader(`x-${token}`, 'in a name');
    if (request.httpVersion !== '2.0') response.statusMessage = `OK ${sent}`;
    response.setHeader('trailer', 'x-last');
    response.write(`you sent ${sent}\n`);
    response.addTrailers({ 'x-last': sent });
    response.end();
  },
  // As a page of a host's own log would.
  remembered: (_, response) => response.end(fs.readFileSync('requests')),
  async split(_, response) {
    response.write(`<${token.slice(0, 12)}`);
    await pause(400);
    response.end(`${token.slice(12)}>`);
  },
  // Each event waits until the client has read the last, which ends as the token starts.
  async events(_, response) {
    response.setHeader('content-type', 'text/event-stream');
    for (const event of ['data: one\n\n', `data: two ${token.slice(0, 4)}`]) {
      const read = acknowledged();
      response.write(event);
      await read;
    }
    response.end('\n\ndata: three\n\n');
  },
  acknowledge(_, response) {
    waiting.splice(0).forEach((resolve) => resolve());
    response.end();
  },
  compressed(_, response) {
    response.setHeader('content-encoding', 'gzip');
    response.end(zlib.gzipSync(token));
  },
  cut(request, response) {
    response.setHeader('content-length', 100);
    response.write('half', () => (request.stream?.session ?? request.socket).destroy());
  },
  // It ends the connection without saying so first.
  last(request, response) {
    const { stream, socket } = request;
    response.end('pong', () => setTimeout(() => (stream?.session ? stream.session.close() : socket.end()), 50));
  },
  mirror: (_, response, body) => response.end(body),
};

function guarded(request, response, body) {
  if (!hasToken(request.headers)) {
    response.writeHead(401, { 'www-authenticate': 'Basic realm="test"' });
    return response.end();
  }
  if (request.url.startsWith('/git/')) return git(request, response, body);
  const path = 'site' + request.url.split('?')[0].replace(/\/$/, '/index.html');
  if (!fs.existsSync(path)) response.statusCode = 404;
  response.setHeader('content-type', path.endsWith('.html') ? 'text/html' : 'application/json');
  response.end(response.statusCode === 404 ? '' : fs.readFileSync(path));
}

function serve(request, response) {
  const pieces = [];
  request.on('data', (piece) => pieces.push(piece)).on('end', () => {
    const body = Buffer.concat(pieces);
    const { url, headers, httpVersion: version } = request;
    log({ url, headers, version, body: body.subarray(0, 200).toString() });
    (routes[url.split('/')[1]] ?? guarded)(request, response, body);
  });
}

// It sends back each short text, and then the request's own Authorization.
function websocket(request, socket) {
  log({ url: request.url, headers: request.headers });
  const key = request.headers['sec-websocket-key'] + '258EAFA5-E914-47DA-95CA-C5AB0DC85B11';
  const accept = crypto.createHash('sha1').update(key).digest('base64');
  socket.write('HTTP/1.1 101 Switching Protocols\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n'
    + `Sec-WebSocket-Accept: ${accept}\r\n\r\n`);
  const send = (text) => socket.write(Buffer.concat([Buffer.from([0x81, text.length]), Buffer.from(text)]));
  socket.on('error', () => {}).on('data', (frame) => {
    if ((frame[0] & 0x0f) === 8) return socket.end(Buffer.from([0x88, 0]));
    const text = frame.subarray(6).map((byte, at) => byte ^ frame[2 + (at % 4)]).toString();
    log({ message: text });
    send(text === 'who' ? request.headers.authorization : text);
  });
}

function secure(name) {
  const keys = { key: fs.readFileSync(`${name}.key`), cert: fs.readFileSync(`${name}.crt`) };
  return http2.createSecureServer({ ...keys, allowHTTP1: true }, serve)
    .on('upgrade', websocket)
    .on('checkContinue', (request, response) => {
      if (!hasToken(request.headers)) return response.writeHead(401).end();
      response.writeContinue();
      serve(request, response);
    });
}

const proxy = http.createServer().on('connect', (request, client) => {
  log({ tunnel: request.url, headers: request.headers });
  const server = net.connect(request.url.split(':').pop(), '127.0.0.1', () => {
    client.write('HTTP/1.1 200 OK\r\n\r\n');
    client.pipe(server).pipe(client);
  });
  [client, server].forEach((side) => side.on('error', () => [client, server].forEach((it) => it.destroy())));
});

const servers = [secure('site'), secure('stranger'), http.createServer(serve), proxy];
const listening = (server) => new Promise((resolve) => server.listen(0, '127.0.0.1', () => resolve(server.address().port)));
Promise.all(servers.map(listening)).then((ports) => console.log(ports.join(' ')));
process.stdin.on('end', () => process.exit()).resume();
