"""The credential detector. Every credential here is generated when the tests run."""

import base64
import json
import random
import string
import uuid
from urllib.parse import quote

import pytest

from relay_build.core.servers import McpServerConfig, OAuthConfig
from relay_build.parse.credentials import find_literal_credentials

BASE62 = string.ascii_letters + string.digits
RANDOM = random.Random(1)


def generate_string(length, alphabet=BASE62):
    return "".join(RANDOM.choices(alphabet, k=length))


def encode_base64(text):
    return base64.urlsafe_b64encode(text.encode()).decode().rstrip("=")


def generate_hex(length):
    return generate_string(length, "0123456789abcdef")


TOKEN_GENERATORS = {
    "base62-20": lambda: generate_string(20),
    "base62-40": lambda: generate_string(40),
    "base36": lambda: generate_string(32, string.ascii_lowercase + string.digits),
    "base32": lambda: generate_string(32, string.ascii_uppercase + "234567"),
    "base64": lambda: base64.b64encode(RANDOM.randbytes(30)).decode(),
    "base64url": lambda: generate_string(43, BASE62 + "-_"),
    "letters": lambda: generate_string(32, string.ascii_letters),
    "hex": lambda: generate_hex(32),
    "uuid": lambda: str(uuid.UUID(bytes=RANDOM.randbytes(16), version=4)),
    "github": lambda: "ghp" + "_" + generate_string(36),
    "aws": lambda: "AK" + "IA" + generate_string(16, string.ascii_uppercase),
    "slack": lambda: f"xox{'b'}-{generate_string(12, string.digits)}-{generate_string(24)}",
    "jwt": lambda: ".".join([encode_base64('{"alg":"HS256"}'), encode_base64('{"sub":"1"}'), "x"]),
}
TOKEN = generate_string(36)
UUID = TOKEN_GENERATORS["uuid"]()


def with_env(name, value):
    return McpServerConfig("server", env={name: value})


def with_args(*args, command="server"):
    return McpServerConfig(command, args)


def with_header(name, value):
    return McpServerConfig(url="https://mcp.example", headers={name: value})


def with_url(url):
    return McpServerConfig(url=url)


def list_secret_positions(secret):
    """Servers in which the position alone makes `secret` a credential."""
    config = json.dumps({"db": {"user": "app", "password": secret}})
    return [
        *(
            with_env(name, secret)
            for name in (
                "PGPASSWORD", "MYSQL_PWD", "SMTP_PASS", "GITHUB_TOKEN", "GITHUB_PAT", "apiKey",
                "CLIENT_SECRET", "AWS_SECRET_ACCESS_KEY", "API_KEY_2", "DB_PASSWORD_PROD",
                "SSH_PASSPHRASE", "NGROK_AUTHTOKEN", "OPENAI_KEY", "AUTH", "redisAuth",
                "CREDENTIALS", "APP_CREDS", "TOKEN_GITHUB", "API_KEY_MAPS", "SESSION_COOKIE",
            )
        ),
        with_env("CONFIG", config),
        with_env("CONFIG", json.dumps({"inner": config})),
        with_env("CONFIG", str({"password": secret})),
        with_env("CONFIG", f"user: app\npassword: {secret}\n"),
        with_env("CONFIG", json.dumps({"api_key": [secret]})),
        with_env("HEADERS", json.dumps({"Authorization": f"Bearer {secret}", "Version": "1"})),
        with_env("CONFIG", f"<password>{secret}</password>"),
        with_env("CONFIG", json.dumps(["--password", secret])),
        with_env("CONFIG", json.dumps([{"name": "PASSWORD", "value": secret}])),
        with_env("HTTPS_PROXY", f"app:{secret}@proxy.example"),
        with_env("DATABASE", f"postgres://me@acme.example:{secret}@db/app"),
        with_args(f"/password:{secret}"),
        with_args("-c", f"server -password {secret}", command="sh"),
        with_env("OTEL_HEADERS", f"tenant=a,api-key={secret}"),
        with_env("DATABASE", f"postgres://app:{secret}@db/app"),
        with_env("DATABASE", f"redis://:{secret}@cache:6379"),
        with_env("DATABASE", f"mongodb+srv://${{USER}}:{secret}@${{HOST}}/app"),
        with_env("DATABASE", f"app:{secret}@tcp(db:3306)/app"),
        with_env("DATABASE", f"app:{secret}@acme-x1/sales?warehouse=small"),
        with_env("DATABASE", f"Server=db;User Id=sa;Pwd={secret};"),
        with_env("DATABASE", f"Driver={{ODBC}};UID=sa;PWD={{{secret}}}"),
        with_env("DATABASE", f"jdbc:mysql://db/app?user=app&password={secret}"),
        with_env("DATABASE", f"jdbc:oracle:thin:scott/{secret}@db:1521/app"),
        with_env("DATABASE", f"scott/{secret}@db:1521/app"),
        with_env("STORAGE", f"AccountName=a;AccountKey={secret};EndpointSuffix=example"),
        with_env("JAVA_OPTS", f"-Xmx1g -Dspring.datasource.password={secret}"),
        with_env("NEO4J_AUTH", f"neo4j/{secret}"),
        with_env("BASIC_AUTH", f"admin:{secret}"),
        with_env("BASIC_AUTH", f"${{USER}}:{secret}"),
        with_env("AUTH_HEADER", f"Bearer {secret}"),
        with_env("NETRC", f"machine a.example login app password {secret}"),
        with_args("--key", secret),
        with_args("--user", "app", "-p", secret),
        with_args("--header", f"Cookie: session={secret}"),
        with_header("Cookie", f"theme=dark; sid={secret}"),
        with_header("X-Auth", secret),
        with_url(f"https://mcp.example/mcp?key={secret}"),
        with_env("PASSWORD", f"${{DB:-{secret}}}"),
        with_env("VALUE", f"${{DB_PASSWORD:-{secret}}}"),
        with_env("DATABASE", f"${{DSN:-postgres://app:{secret}@db/app}}"),
        with_args("--password", secret),
        with_args(f"--api-key={secret}"),
        with_args("-e", f"API_TOKEN={secret}", "image", command="docker"),
        with_args(f"--env=API_TOKEN={secret}", command="docker"),
        with_args(f"host=db user=app password={secret} dbname=app"),
        with_args(f"host=db password = '{secret}'"),
        with_args("-c", f"DEBUG=1 API_TOKEN={secret} server", command="sh"),
        with_args("-c", f'export API_TOKEN="{secret}"; server', command="sh"),
        with_args("-c", f"server --verbose --token {secret}", command="sh"),
        with_args("-c", f"curl -u admin:{secret} https://a.example | server", command="sh"),
        with_args("--user", f"admin:{secret}"),
        with_args("-u", "root", f"-p{secret}", command="mysql"),
        with_args("-p", secret, "ssh", "host", command="sshpass"),
        with_args("--config", config),
        with_args("--header", f"Authorization:Bearer {secret}"),
        with_args(f"--header=Authorization: Bearer {secret}"),
        with_args("-H", f"X-Api-Key: {secret}"),
        with_args(command=f"server --token={secret}"),
        with_header("Authorization", f"Bearer {secret}"),
        with_header("Authorization", f"Token token={secret}"),
        with_header("X-API-Key", secret),
        with_header("Private-Token", secret),
        with_url(f"https://app:{secret}@mcp.example"),
        with_url(f"https://mcp.example/mcp?a=1&access_token={secret}"),
        with_url(f"https://mcp.example/mcp#token={secret}"),
        with_url(f"https://mcp.example/mcp?config={quote(config)}"),
        with_url(f"https://mcp.example/mcp?config={encode_base64(config)}"),
        McpServerConfig(url="https://mcp.example", oauth=OAuthConfig("app", secret)),
    ]  # fmt: skip


def list_neutral_positions(token):
    """Servers in which only its shape makes `token` a credential."""
    return [
        with_env("VENDOR", token),
        with_env("SETTINGS", json.dumps({"vendor": token})),
        with_env("VENDOR", f"${{VENDOR:-{token}}}"),
        with_env("DSN", f"https://{token}@errors.example/42"),
        with_env("PUBLIC_URL", f"https://app.example/?v={token}"),
        with_env("SETTINGS", json.dumps({"client_id": "app", "v": token})),
        with_args("-y", "vendor-mcp", token),
        with_args("-k", token),
        with_header("X-Vendor", token),
        with_url(f"https://{token}@mcp.example/mcp"),
        with_url(f"https://mcp.example/s/{token}/mcp"),
        with_url(f"https://mcp.example/mcp?v={token}"),
    ]


def is_rejected(server, not_secret=()):
    return bool(list(find_literal_credentials(server, not_secret)))


@pytest.mark.parametrize("secret", ["swordfish", "winter24", "Tr0ub4dor!3", "83920174", TOKEN])
def test_credential_is_found_by_position(secret):
    assert [server for server in list_secret_positions(secret) if not is_rejected(server)] == []


@pytest.mark.parametrize("kind", TOKEN_GENERATORS)
def test_credential_is_found_by_shape(kind):
    RANDOM.seed(kind)
    servers = [s for _ in range(20) for s in list_neutral_positions(TOKEN_GENERATORS[kind]())]
    assert [server for server in servers if not is_rejected(server)] == []


@pytest.mark.parametrize(
    "server",
    [
        with_env("MAPS_KEY", "winter24"),
        with_env("API_TOKEN", "12345"),
        with_env("PASSWORD", "default"),
        with_env("PASSWORD", "/swordfish"),
        with_env("KEY_OPENAI", "swordfish"),
        with_env("MAPS_KEY_BACKUP", "swordfish"),
        with_header("Authentication", "swordfish"),
        with_env("API_KEYS", "alpha,beta"),
        with_env("SESSION_ID", UUID),
        with_env("SITE_ID", TOKEN),
        with_env("PROJECT_TOKEN", generate_hex(32)),
        with_env("PASSWORD", "correct horse battery"),
        with_env("SIGNER", f"-----BEGIN {'PRIVATE'} KEY-----\nabc"),
        with_env("DATABASE", "postgres://app:p@ss/w0rd@db/app"),
        with_header("Authorization", "Bearer hunter2${SUFFIX}"),
        with_header("Cookie", "theme=${THEME}; sid=abc123"),
        with_header("X-Forward", f"Basic {encode_base64('app:pw')}"),
        with_url("https://mcp.example/mcp?key=winter24"),
    ],
    ids=lambda server: str(server.env or server.headers or server.url)[:30],
)
def test_credential_is_found_by_name_and_shape(server):
    assert is_rejected(server)


HARMLESS_VARIABLES = {
    "JIRA_PROJECT_KEY": "WEB2024", "CONFLUENCE_SPACE_KEY": "DOCS", "SORT_KEY": "created_at",
    "CACHE_KEY": "build-v2", "KEY_PREFIX": "mcp:", "KEYBOARD": "us", "LICENSE": "Apache-2.0",
    "SSH_AUTH_SOCK": "/run/agent.sock", "TOKEN_BUDGET": "8000", "MAX_TOKENS": "4096",
    "MAX_TOKEN": "1000000", "TOKENIZER": "cl100k_base", "TOKEN_ENCODING": "cl100k_base",
    "TOKENIZERS_PARALLELISM": "false", "TOKEN_FILE": "token", "TOKEN_EXPIRY": "86400s",
    "TOKEN_ENDPOINT": "https://login.example/oauth2/token", "AUTH": "oauth2",
    "AUTH_MODE": "api_key", "AUTH_ENABLED": "true", "AUTH_DOMAIN": "acme2024.auth0.com",
    "AUTH_USER": "deploy01", "AUTH_SCOPES": "read:user,repo", "PASSWORD_MIN_LENGTH": "12",
    "PASSWORD_POLICY": "strict", "PASSWORD_COMMAND": "pass show db", "PASSWORD": "",
    "SECRET_NAME": "prod/db", "SECRETS_BACKEND": "vault", "COOKIE_DOMAIN": ".example.com",
    "SESSION_TIMEOUT": "30m", "RELAY_SESSION_ID": "sprint42", "PWD": "/srv/app",
    "GOOGLE_APPLICATION_CREDENTIALS": "service-account.json", "PRIVATE_KEY": "./keys/id_ed25519",
    "SSH_KEY": "C:\\Users\\me\\.ssh\\id_rsa", "TLS_KEY": "${HOME}/tls/server2024.key",
    "API_KEY": "op://Private/Vendor/credential", "API_KEY_HEADER": "X-Api-Key",
    "DB_SECRET": "arn:aws:secretsmanager:us-east-1:123456789012:secret:db-AbCdEf",
    "OPENAI_API_KEY": "sk-${KEY}", "GITHUB_TOKEN": "${GH_TOKEN:-}", "NEO4J_AUTH": "neo4j/${PW}",
    "AZURE_TENANT_ID": UUID, "KMS_KEY_ID": UUID, "NOTION_DATABASE_ID": generate_hex(32),
    "TENANT_IDS": f"{UUID},{UUID},{UUID}", "REPOSITORY": "git+ssh://git@git.example:a/b@v1",
    "GIT_COMMIT": generate_hex(40), "WALLET_ADDRESS": "0x" + generate_hex(40),
    "STRIPE_PUBLISHABLE_KEY": "pk_live_" + generate_string(24),
    "GOOGLE_CLIENT_ID": f"1234-{generate_string(32).lower()}.apps.googleusercontent.com",
    "SLACK_CHANNEL_IDS": "C01AB2CD3EF,C04GH5IJ6KL,C07MN8OP9QR",
    "API_URL": f"https://{generate_string(20).lower()}.supabase.co",
    "AUTHORITY": f"https://login.microsoftonline.com/{UUID}/v2.0",
    "PATH": f"/nix/store/{generate_string(32).lower()}-nodejs/bin:${{PATH}}",
    "MODEL": "hf.co/bartowski/Meta-Llama-3.1-8B-Instruct-GGUF:Q4_K_M",
    "BEDROCK_MODEL": "us.anthropic.claude-3-5-sonnet-20241022-v2:0",
    "HANDLER": "com.example.AbstractSingletonProxyFactoryBean", "TZ": "America/Argentina/Cordoba",
    "DATABASE": "postgres://app:${PW}@db:5432/app?sslmode=require", "DSN": "app:${PW}@tcp(db)/app",
    "HEADERS": '{"Authorization": "Bearer ${TOKEN}", "Notion-Version": "2022-06-28"}',
    "CONFIG": '{"password": "${PW}", "max_tokens": 100, "auth": {"type": "basic"}, "token": null}',
    "TOKEN_CACHE": "memory", "SHARD_KEY": "region", "DB_AUTH": "scram-sha-256",
    "DEPLOY_KEY": ".ssh/id_rsa",
    "DESCRIPTION": "Basic arithmetic, with bearer tokens", "EMAIL": "mailto:team@example.com",
}  # fmt: skip
HARMLESS_SERVERS = [
    *(with_env(name, value) for name, value in HARMLESS_VARIABLES.items()),
    with_args("--auth", "oauth", "--auth-timeout", "60", "--key", "name", "--token-limit=5"),
    with_args("--auth", "azcli", "--auth=device-code", "--credentials", "DefaultAzureCredential"),
    with_args("run", "-u", "node", "-p", "8080", "-u", "app", "-p", "127.0.0.1:80:80"),
    with_header("Cookie", "locale=en; theme=dark"),
    with_args("--no-auth", "server2024.js", "--require-token", "stdio", "--api-key-env", "MY_KEY"),
    with_args("run", "-e", "API_KEY", "-u", "1000:1000", "-p", "80:80", "acme/secret:latest"),
    with_args("run", "--user", "node:node", "mysql-mcp:8", "-p", "3306", command="docker"),
    with_args("run", f"image@sha256:{generate_hex(64)}", command="docker"),
    with_args("run", "-v", "secrets:/run/secrets:ro", "mcp/token:1.2", command="docker"),
    with_args("--from", f"git+https://git.example/a/b@{generate_hex(40)}", command="uvx"),
    with_args(f"https://github.com/a/b/archive/{generate_hex(40)}.zip", command="uvx"),
    with_args("-y", "@acme/mcp-server-secret@1.2.3", "npm:left-pad@1.3.0", "git@github.com:a/b"),
    with_args(f"--project-ref={generate_string(20).lower()}", "--subscription", UUID),
    with_args("--header", "Authorization:${AUTH_HEADER}", "-H", "X-Api-Key: ${KEY}"),
    with_args("-c", 'API_TOKEN="$(cat token)" PASSWORD=$PW server --token "$T"', command="sh"),
    with_args("host=db password=${PW} dbname=app2024"),
    *(
        with_header("Authorization", value)
        for value in (
            "Bearer ${T}", "Token token=${T}", 'Token token="${T}"', "Zoho-oauthtoken ${T}",
            "Bearer ghp_${T}", "ApiKey user2024:${T}", "Basic ${A}${B}", "OAuth2 ${T}",
        )
    ),
    with_header("Cookie", "session=${SID}; theme=dark"),
    with_url("https://oauth2:${TOKEN}@mcp.example:8443/v1/mcp?key=${KEY}&auth=oauth"),
    with_url(f"https://mcp.example/workspaces/{UUID}/mcp"),
    with_url("http://localhost:8080/users/me@example.com"),
    McpServerConfig(url="https://mcp.example", oauth=OAuthConfig(TOKEN, "${SECRET}")),
]  # fmt: skip


def test_harmless_values_are_accepted():
    assert [server for server in HARMLESS_SERVERS if is_rejected(server)] == []


@pytest.mark.parametrize(
    ("server", "exemption"),
    [
        (with_env("SITE_ID", TOKEN), "SITE_ID"),
        (with_header("X-Site", TOKEN), "X-Site"),
        (with_args("--site", TOKEN), TOKEN),
        (with_url(f"https://mcp.example/{TOKEN}"), "url"),
    ],
    ids=["env", "headers", "args", "url"],
)
def test_not_secret_exempts_only_the_named_value(server, exemption):
    assert is_rejected(server, ["OTHER"])
    assert not is_rejected(server, [exemption])
