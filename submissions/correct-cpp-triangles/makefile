CXX = g++
CXXFLAGS = -std=c++17 -O2 -Wall

render: main.cpp scene.cpp renderer.cpp geometry.h scene.h renderer.h
	$(CXX) $(CXXFLAGS) -o render main.cpp scene.cpp renderer.cpp

clean:
	rm -f render
