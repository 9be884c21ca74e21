// libstdc++: virtual calls, thunks, streams, locales, and functions with landing pads.
// compiler: {triple}-g++
#include <algorithm>
#include <deque>
#include <functional>
#include <iomanip>
#include <iostream>
#include <map>
#include <memory>
#include <regex>
#include <sstream>
#include <unordered_map>

struct Named {
  virtual ~Named() = default;
  virtual std::string name() const = 0;
};
struct Sized {
  virtual ~Sized() = default;
  virtual double area() const = 0;
};
struct Room : Named, virtual Sized {
  explicit Room(std::string text) : text(std::move(text)) {}
  std::string name() const override { return text + '#' + std::to_string(text.size()); }
  double area() const override { return 1.5 * text.size(); }
  std::string text;
};

int main() {
  std::istringstream input("hall crypt well stair gate well 12.5");
  std::deque<std::shared_ptr<Sized>> rooms;
  std::regex word("[a-z]+l{1,2}|g.*|(cr|st)\\w+");
  for (std::string text; input >> text;)
    if (std::regex_match(text, word))
      rooms.push_front(std::make_shared<Room>(text));
  std::stable_sort(rooms.begin(), rooms.end(),
                   [](auto &a, auto &b) { return a->area() < b->area(); });

  std::map<std::string, double> areas;
  std::unordered_map<std::string, std::function<double(double)>> scales;
  for (auto &room : rooms) {
    std::string name = dynamic_cast<Named &>(*room).name();
    areas[name] += room->area();
    scales[name] = [room](double factor) { return factor * room->area(); };
  }
  std::stringstream report;
  for (auto &[name, area] : areas)
    report << std::scientific << scales.at(name)(area) << std::setw(12) << name << '\n';
  double first = 0;
  report >> first;
  std::cout << std::hex << rooms.size() << report.str() << first << std::endl;
  return first == 0;
}
