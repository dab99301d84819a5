"""The official MCP client, talking to the server. It is imported late, as it cannot be under Wine."""

import asyncio
import os


def drive(harness, script):
    """Runs `script(call, client)`, in which a refusal comes back as "error: …". The server is in this process."""
    from harnessd.mcp.server import server_for

    asyncio.run(_session(server_for(harness.config, "cloud"), script))


def drive_process(harness, script, *options):
    """As `drive`, against a real `harnessd mcp`, which takes two seconds to start."""
    from mcp import StdioServerParameters

    program, *arguments = harness.command("mcp", *options)
    asyncio.run(_session(StdioServerParameters(command=program, args=arguments, env=dict(os.environ)), script))


async def _session(server, script):
    from mcp import Client

    async with Client(server) as client:

        async def call(tool, **values):
            result = await client.call_tool(tool, values)
            return ("error: " if result.is_error else "") + result.content[0].text

        await script(call, client)
