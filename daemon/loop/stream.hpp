#pragma once

#include <boost/asio/basic_stream_socket.hpp>
#include <boost/asio/generic/stream_protocol.hpp>
#include <boost/asio/io_context.hpp>

#include "daemon/loop/event_loop.hpp"
#include "libbc635/base/file.hpp"

namespace bc635::daemon {

/// A connected socket of any family, for Asio to read and write.
struct Stream
    : boost::asio::basic_stream_socket<boost::asio::generic::stream_protocol, boost::asio::io_context::executor_type> {
    Stream(EventLoop& loop, Fd socket)
        : basic_stream_socket(loop.context(), protocol_type(AF_UNSPEC, 0), socket.get()) {
        socket.release();
    }
};

}  // namespace bc635::daemon
