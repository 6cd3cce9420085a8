"""The OAuth log-in to Google or Microsoft, through an app that the operator has registered there."""

from dataclasses import dataclass, field

import msgspec
from yarl import URL

from nanoclaw.core.commands.call import Call
from nanoclaw.core.errors import RefusedError, UserError
from nanoclaw.features.accounts import store, web
from nanoclaw.features.accounts.store import Account, Provider, Service
from nanoclaw.gateway.proxy import oauth
from nanoclaw.gateway.proxy.consent import LOOPBACK, check_url, consent, redirect_address
from nanoclaw.support import terminal

MICROSOFT_HOST, MICROSOFT_PORT = "localhost", 7449  # Entra's form takes no http:// address with 127.0.0.1.


@dataclass(frozen=True)
class App:
    """`host` and `port` are those of the address to which the browser returns; 0 is any port."""

    issuer: str
    scopes: dict[Service, str]
    steps: str
    port: int = 0
    host: str = LOOPBACK
    query: dict[str, str] = field(default_factory=dict)


APPS = {
    Provider.GOOGLE: App(
        "https://accounts.google.com",
        {
            Service.MAIL: "https://www.googleapis.com/auth/gmail.modify",
            Service.CALENDAR: "https://www.googleapis.com/auth/calendar.events "
            "https://www.googleapis.com/auth/calendar.calendarlist.readonly",
        },
        """\
Google needs an app of your own, once for all people:
1. At https://console.cloud.google.com make a project, and enable the Gmail API and the Google Calendar API.
2. Under Google Auth Platform, make the audience Internal, or else publish the app. In Testing, a log-in lasts a week.
3. Under Clients, make one of the type Desktop app. It has a client ID and a client secret.""",
        query={"access_type": "offline", "prompt": "consent"},
    ),
    Provider.MICROSOFT: App(
        "https://login.microsoftonline.com/common/v2.0",
        {
            Service.MAIL: "offline_access https://outlook.office.com/IMAP.AccessAsUser.All "
            "https://outlook.office.com/SMTP.Send"
        },
        f"""\
Microsoft needs an app of your own, once for all people:
1. At https://entra.microsoft.com, under App registrations, make one for any organisation and personal accounts.
2. Add the platform "Mobile and desktop applications", with the redirect address
   {redirect_address(MICROSOFT_PORT, MICROSOFT_HOST)}
3. Copy its Application (client) ID. It needs no secret.
In Microsoft 365, an admin must have IMAP and Authenticated SMTP switched on for the mailbox.""",
        MICROSOFT_PORT,
        MICROSOFT_HOST,
    ),
}


class _Endpoints(msgspec.Struct):
    authorization_endpoint: str
    token_endpoint: str


def earlier_client(call: Call, provider: Provider) -> tuple[str, str]:
    """Return the id and the secret of the app that the latest account of this provider uses."""
    for account in reversed(store.every(call.db)):
        if account.provider is provider and (login := call.vault.get(account.entry + oauth.LOGIN)):
            secret = call.vault.get(account.entry + oauth.CLIENT_SECRET) or ""
            return msgspec.json.decode(login, type=oauth.Login).client_id, secret
    return "", ""


async def log_in(call: Call, account: Account, client_id: str, secret: str, issuer: str) -> None:
    """Have the person agree in a browser, and store the tokens under the account's entry."""
    app = APPS[account.provider]
    issuer = (issuer or app.issuer).rstrip("/")
    async with web.client() as http:
        answer = await web.fetch(http, "GET", f"{issuer}/.well-known/openid-configuration")
    try:
        found = msgspec.json.decode(answer.content, type=_Endpoints)
    except msgspec.DecodeError:
        raise UserError(f"{issuer} does not describe a log-in (it answered {answer.status_code}).") from None
    check_url(found.token_endpoint)
    page = URL(found.authorization_endpoint).update_query(app.query | {"login_hint": account.address})
    form = await consent(str(page), client_id, app.scopes[account.service], app.port, terminal.say, host=app.host)
    login = oauth.Login(found.token_endpoint, client_id, secret_in_form=True)
    try:
        await oauth.obtain(call.vault, call.now, account.entry, login, secret, form)
    except RefusedError as error:
        cause = str(error).partition(" The operator")[0]
        raise RefusedError(f"{cause} Check the app's client ID and secret.") from None
    if not call.vault.get(account.entry + oauth.REFRESH_TOKEN):
        raise RefusedError(
            "The provider gave no lasting log-in, so it would end within the hour. Check the app's type."
        )
