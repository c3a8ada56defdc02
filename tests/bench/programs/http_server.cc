// An HTTP server on Boost.Beast, and a thread that sends it ROUNDS requests over loopback.
#include <boost/asio/ip/tcp.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>
#include <boost/beast/http/write.hpp>
#include <thread>

#include "turns.h"

namespace http = boost::beast::http;
using boost::asio::ip::tcp;

__attribute__((noinline)) bool step(tcp::socket &socket, boost::beast::flat_buffer &buffer)
{
	http::request<http::string_body> request;
	boost::system::error_code error;
	http::read(socket, buffer, request, error);
	if (error)
		return false;
	http::response<http::string_body> response(http::status::ok, request.version());
	response.set(http::field::content_type, "text/plain");
	response.body() = "You asked for " + std::string(request.target());
	response.prepare_payload();
	http::write(socket, response);
	return true;
}

// With plain system calls, so that nearly all calls of functions are the server's.
static void ask(int socket, int argc, char **argv)
{
	static const char request[] = "GET /articles/17 HTTP/1.1\r\nHost: localhost\r\n"
				      "Accept: text/plain\r\nUser-Agent: bench\r\n\r\n";
	char response[512];
	for (long long start = 0; next_turn(&start);)
		for (long rounds = argc > 1 ? strtol(argv[1], nullptr, 10) : 1; rounds--;)
			if (write(socket, request, sizeof(request) - 1) < 0 ||
			    read(socket, response, sizeof(response)) <= 0)
				abort();
	shutdown(socket, SHUT_WR);
}

// NOLINTNEXTLINE(bugprone-exception-escape): a failure should end the benchmark
int main(int argc, char **argv)
{
	boost::asio::io_context context;
	tcp::acceptor acceptor(context, { boost::asio::ip::address_v4::loopback(), 0 });
	tcp::socket client(context);
	client.connect(acceptor.local_endpoint());
	tcp::socket socket = acceptor.accept();
	boost::beast::flat_buffer buffer;

	std::thread asker(ask, client.native_handle(), argc, argv);
	while (step(socket, buffer))
		;
	asker.join();
}
